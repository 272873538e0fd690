// A "place" is all that the reader has chosen. It stands in the address, so a view survives a reload and can be sent.

const PLACE = ["model", "dataset", "strategy", "view", "group", "fault", "order", "search", "query", "trial", "beside"];

const placeOf = (address) => Object.fromEntries(new URLSearchParams(address.slice(1)));

function addressOf(place) {
  const parts = PLACE.filter((name) => place[name]).map((name) => [name, place[name]]);
  return `#${new URLSearchParams(parts)}`;
}

// Browsers refuse to change the address as often as a held key repeats, so it waits until the key is let go.
let keyIsHeld = false;
let unwrittenPlace = null;

function writeAddress(place) {
  unwrittenPlace = keyIsHeld ? place : null;
  if (!keyIsHeld) history.replaceState({ wasShown: true }, "", addressOf(place));
}

function releaseKey() {
  keyIsHeld = false;
  if (unwrittenPlace) writeAddress(unwrittenPlace);
}

addEventListener("keydown", (event) => (keyIsHeld = event.repeat), { capture: true });
addEventListener("keyup", releaseKey);
addEventListener("blur", releaseKey);

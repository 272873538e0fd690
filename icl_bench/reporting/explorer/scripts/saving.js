// The buttons that copy or download a prompt.

async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is served without HTTPS has no clipboard, so the reader's own keys must do it.
    text.closest("details")?.setAttribute("open", "");
    getSelection().selectAllChildren(text);
    button.textContent = "Selected: copy it";
  }
  button.onblur = () => (button.textContent = "Copy");
}

function download(text, name) {
  const href = URL.createObjectURL(new Blob([text.textContent], { type: "text/plain" }));
  element("a", { href, download: name }).click();
}

byId("page").onclick = ({ target }) => {
  const text = target.closest(".offered")?.querySelector("pre");
  if (target.matches("button.copy")) copy(text, target);
  if (target.matches("button.download")) download(text, target.value);
};

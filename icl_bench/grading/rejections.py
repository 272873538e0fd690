"""Whether the words around a possible answer reject it."""

import re

from icl_bench.grading import languages

_CLAUSE_BREAK = re.compile(
    r"[,;] |(?<!anything )\bbut\b|\b(?:so|because|since|while|whereas|(?:al)?though|therefore|thus|hence"
    rf"|and (?:is|it|this)|which (?:makes|means|leaves|points)|making|leaving)\b|[→⇒]|->|{languages.CONTRAST}",
    re.I,
)
# What follows these words is about the question, as in "a shipping issue where the wrong item came".
_DETAIL = re.compile(r"\b(?:where|when|with|about|regarding|concerning|involving|due to|as)\b", re.I)

_AGAINST = (
    r"instead of|in place of|as opposed to|anything (?:but|except)|far from|unlikely|hardly|by no means"
    r"|(?<!no )(?<!without )(?<!without a )(?<!little )doubt(?:ful)?"
    r"|(?:wrong|incorrect|false|mistake|error|misleading|tempting|tempted) (?:\w+ ){0,2}?to"
    r" (?:say|call|pick|choose|answer|think|label|classify|assume|conclude|select|file|treat|put|go)"
)
_NEGATION = re.compile(
    rf"(?:\b(?:not|no|non|never|neither|nor|cannot|than|unlike|except|if|whether|without|nothing(?! but)"
    rf"|outside(?: of)?(?=\W*\Z)|lack(?:s|ing)?|clear of|away from|less(?: of)?(?= an? \Z)|{_AGAINST}"
    r"|unrelated|irrelevant|little to do|(?:apart|aside) from|rules? against|eliminat\w+|rul\w+ out|exclud\w+"
    r"|(?:discard|dismiss|reject|disregard|ignor|avoid|skip|forget|scratch|drop|omit)(?:e|s|ing)?(?= (?:\w+ )?\W*\Z)"
    r"|(?:cross|strik|set|throw|toss|leav)\w* (?:out|off|aside)|(?:mistaken|confused) (?:for|with)|rather than"
    r"|(?:rule|count|cross)(?= \Z))\b|n't\b)"
    rf"(?!.*\b(?:doubt|question that)\b)|\A\W*over\W*\Z|[❌✗✘]\W*\Z|{languages.NEGATION_BEFORE}",
    re.I,
)
_DENIAL = re.compile(
    rf"(?:\b(?:not|cannot|never|no way|rather than|rul\w+ out|{_AGAINST})|n't)"
    r"(?: (?:be|equal|equals|to|that|it|it's|is|the|a|answer|say|think|believe|\w+ly|quite|just|even))*"
    r" [\"'*(]*\Z",
    re.I,
)

_WRONG = (
    r"wrong|incorrect|ruled out|a (?:\w+ )?(?:mistake|trap|distractor|decoy|red herring|non.starter|miscount"
    r"|miscalculation|error)|an error|mistaken|erroneous|inaccurate|misleading"
    r"|out of the question|off the table|impossible|implausible"
    r"|not (?:the |a )?(?:right|correct|answer|possible|it\b|valid|applicable|an option)"
)
_UNFIT = (
    rf"{_WRONG}|false|untrue|invalid|unlikely|less likely|improbable|doubtful|irrelevant|unrelated"
    r"|unsuitable|inappropriate|eliminated|excluded|rejected|discarded|dismissed|ignored|disregarded"
    r"|crossed o\w+|set aside|out(?! of)|off|a (?:poor|bad|weak|worse|stretch)|the (?:worst|least|weakest)"
)
_IS = (
    r"(?: (?:is|are|was|seems?|looks?|(?:would|can|could|must|should|may|has|have)(?: \w+)? be(?:en)?))"
    r"(?: (?:\w+ly|also|thus|therefore|then|both|all|just|the|an?|(?:\w+ ){0,2}\w+,? (?:but|yet)))*? "
)
_MARKS = r"\A[*_\"')\]]*+"
_NOUN = r"(?: (?:label|category|class|option|team|here|itself))?"
_CROSSED_OUT = (
    rf"(?:[:,?]| -| \(|\.\.\.) ?(?:no|nope|{_UNFIT}|n/a|does(?: not|n't) (?:fit|apply))(?:[.,;!)\n]| -|\Z)| ?[❌✗✘]"
)
_CALLED_WRONG = re.compile(
    rf"{_MARKS}(?: here)?(?:(?:{_IS}|,? (?:which|but that|but this) (?:is|would be) )(?:{_WRONG}"
    rf"|too (?:high|low|big|small))\b"
    r"| (?:is|would)(?: not|n't)(?: be)? (?:the )?(?:right|correct|answer)\b"
    r"|(?: does not| doesn't) (?:work|fit|add up|hold)\b"
    r"| (?:cannot|can't) be (?:right|correct|the answer))",
    re.I,
)
_CALLED_UNFIT = re.compile(rf"{_MARKS}{_NOUN}(?:{_IS}(?:{_UNFIT})\b|{_CROSSED_OUT})", re.I)
_FAULTED = re.compile(
    r"\b(?:wrong|incorrect|too \w+|ruled out|eliminated|unlikely|irrelevant|unrelated|cannot)\b|[-:] no\W*\Z|[❌✗✘]"
    r"|\A\W*(?:\w+ ){0,4}?(?:(?:is|are|was|does|do|did|would|can|could|should|will|ca|wo)(?:(?: \w+ly)? not\b|n't\b)"
    r"|(?:has to|must) go\W*\Z|(?:makes?|ha(?:s|ve)|is) (?:no|nothing|little)\b"
    r"|(?:fails?|falls? short|miss(?:es)?|contradicts?|never)\b)"
    rf"|\A\W*(?:\w+ ){{0,3}}?\w*{_IS}(?:{_UNFIT})\b|{languages.NEGATION_AFTER}",
    re.I,
)
# As in "(A) rusts, so it is out".
_THEREFORE_OUT = re.compile(
    r"[^,;.]{1,60},? (?:so|therefore|which) (?:no\W*\Z|rules it out|(?:it|that)(?: is|'s| can be) "
    r"(?:out\W*\Z|ruled out|eliminated|unsuitable|not (?:suitable|the answer|an option|a good (?:fit|choice))))",
    re.I,
)


def is_negated(before: str) -> bool:
    """Whether the clause that leads up to a label or an option speaks against it."""
    return _NEGATION.search(_CLAUSE_BREAK.split(before[-60:])[-1]) is not None


def is_faulted(after: str) -> bool:
    """Whether the clause that follows a label or an option speaks against it."""
    clause = _DETAIL.split(_CLAUSE_BREAK.split(after[:80])[0])[0]
    return is_called_unfit(after) or bool(_FAULTED.search(clause) or _THEREFORE_OUT.match(after))


def is_called_unfit(after: str) -> bool:
    """Whether the very next words reject a label or an option."""
    return bool(_CALLED_UNFIT.match(after[:120]) or _CALLED_WRONG.match(after[:120]))


def is_denied(before: str, after: str = "") -> bool:
    """Whether the very next words on either side reject a number, a yes or a no.

    Others say nothing of it: "3 were excluded" and "No, that is wrong" both give their answer.
    """
    return bool(_DENIAL.search(before[-60:]) or _CALLED_WRONG.match(after[:120]))

"""The few words of other languages that turn a reading round: negations, contrasts and "the answer is"."""

NEGATION_BEFORE = (
    r"\b(?:nicht|kein\w{0,2}|weder|statt|anstatt|pas|aucune?|plutôt que|au lieu d\w|ni|ning[uú]n\w?|en (?:lugar|vez) de"
    r"|não|nem|invece di|anziché|niet|geen|inte|ikke|ingen|ei|nie|není|nije|nu e(?:ste)?|tidak|bukan|không"
    r"|не|ни|вместо|δεν|όχι|ليست?|لا|غير|לא|אינ[והן])\b"
    r"|(?:不(?:是|算|像|太|属于|屬於)?|非|没有|沒有|ไม่(?:ใช่)?)(?:一?[个個种種条])?[ \"']*\Z"
)
NEGATION_AFTER = (
    r"\A[ \"']*(?:\w{0,4}(?:では|じゃ)(?:な[いく]|ありません)|\w{0,2} ?(?:아[니닙닌님]|\w{0,4} ?않)"
    r"|\w{0,2}(?:不对|不對|不正确|是错)"
    r"|(?:\S+ ){0,2}(?:değil|नहीं|نہیں|نیست|নয়)|(?:ist|passt|stimmt|trifft) (?:\w+ ){0,2}(?:nicht|falsch)"
    r"|n'est pas|ne \w+ pas|no es|não é|non è|est faux|es incorrect[oa]|не подходит)"
)
CONTRAST = r"\b(?:sondern|aber|mais|sino|pero|mas|bensì|maar|utan|tylko|а|но)\b|而是|但是|[、。]|,(?=[^\0-\x7f])"
CUE = (
    r"(?:die (?:richtige )?antwort (?:ist|lautet)|la (?:bonne )?réponse (?:correcte )?est|het antwoord is|svaret [äe]r"
    r"|la respuesta (?:correcta )?es|a resposta (?:correta )?é|la risposta (?:corretta )?è)\b"
    r"|(?<!\w)(?:antwort|réponse|respuesta|resposta|risposta|antwoord|odpowiedź|cevap|jawaban|ответ|відповідь) ?:"
    r"|答案 ?[是为為:：]|(?:答え|正解)[は:：]|정답(?:은|:)"
)
_IN_ASCII_CUES = ("antwo", "svaret", "respuesta", "resposta", "risposta", "cevap", "jawaban")
QUESTION = "Frage|Pregunta|Pergunta|Domanda|Vraag|Pytanie|Soru|Вопрос|问题|問題|質問|질문"


def may_hold_a_cue(text: str) -> bool:
    """Many times quicker than a search for CUE, which most replies can then skip."""
    return not text.isascii() or any(map(text.lower().__contains__, _IN_ASCII_CUES))

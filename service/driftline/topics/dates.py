"""The words of a date, which change in a prompt with no release."""

import re

ENGLISH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|mon|tue|wed|thu|fri|sat|sun|[ap]m"
)
WORKDAY = "-feira"  # which only five of Portuguese's seven days end in
WEEKDAY_SIGN = r"[期周週][一二三四五六日天]|[日月火水木金土](?:曜日|[)）])"

# Weekdays, then months as they stand in a date, less those that are spelled as in an earlier language.
_NAMES = {
    "de": """montag dienstag mittwoch donnerstag freitag samstag sonntag
        januar jänner februar märz mai juni juli oktober dezember""",
    "nl": """maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
        januari februari maart mei augustus""",
    "sv, da, no": """måndag mandag tisdag tirsdag onsdag torsdag fredag lördag lørdag söndag søndag
        mars marts maj augusti desember""",
    "fr": """lundi mardi mercredi jeudi vendredi samedi dimanche
        janvier février avril juin juillet août septembre octobre novembre décembre""",
    "es": """lunes martes miércoles jueves viernes sábado domingo
        enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre""",
    "pt": """segunda terça quarta quinta sexta
        janeiro fevereiro março maio junho julho setembro outubro novembro dezembro""",
    "it": """lunedì martedì mercoledì giovedì venerdì sabato domenica
        gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre""",
    "pl": """poniedziałek wtorek środa czwartek piątek sobota niedziela
        stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia""",
    "tr": """pazartesi salı çarşamba perşembe cuma cumartesi pazar
        ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık""",
    "id": """senin selasa rabu kamis jumat sabtu minggu maret agustus""",
    "ru": """понедельник вторник среда четверг пятница суббота воскресенье
        января февраля марта апреля мая июня июля августа сентября октября ноября декабря""",
    "ar": """الاثنين الثلاثاء الأربعاء الخميس الجمعة السبت الأحد
        يناير فبراير مارس أبريل مايو يونيو يوليو أغسطس سبتمبر أكتوبر نوفمبر ديسمبر""",
    "ko": """월요일 화요일 수요일 목요일 금요일 토요일 일요일""",
}
OTHERS = frozenset(name for names in _NAMES.values() for name in names.split())

_VARIABLE = re.compile(rf"\d+(?:st|nd|rd|th)?|\b(?:{ENGLISH})\b")
_WORD, _SIGN = re.compile(r"\w+"), re.compile(WEEKDAY_SIGN)


def without_dates(text: str) -> str:
    """In lower case, with # for each number and each word of a date."""
    text = _VARIABLE.sub("#", text.lower().replace(WORKDAY, ""))
    if names := OTHERS.intersection(_WORD.findall(text)):
        text = re.sub(rf"\b(?:{'|'.join(names)})\b", "#", text)
    return text if text.isascii() else _SIGN.sub("#", text)

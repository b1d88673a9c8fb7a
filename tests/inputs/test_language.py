import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memesift.inputs.language import Language, identify_language
from memesift.inputs.text import normalise


def identify(text):
    return identify_language(normalise(text))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("me, waiting for the build", "en"),
        ("Ich hasse Montage", "de"),
        ("odio los lunes", "es"),
        ("ik haat maandag", "nl"),
        ("你好", "zh"),
        ("привет", "ru"),
        ("kya haal hai", "hi"),
        ("ho un gatto che dorme se piove", "it"),
        ("@someone https://example.org/the/weather/is/nice/today il pleut encore ce matin", "fr"),
        ("आज मौसम बहुत अच्छा है #MondayMotivation #GoodMorning", "hi"),
    ],
)
def test_a_short_text_gets_its_language(text, code):
    assert identify(text).code == code


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Leo hali ya hewa ni nzuri sana", "sw"),
        ("Natutulog ang pusa ko buong araw sa sopa", "tl"),
        ("Mo fẹ́ràn láti jẹ ìrẹsì àti ẹ̀wà", "yo"),
        ("Waxaan rabaa inaan suuqa tago berri subax", "so"),
        ("Ikati lami lilala usuku lonke phezu kukasofa", "zu"),
        ("Mae'r tywydd yn braf iawn heddiw", "cy"),
        ("আমার বিড়াল সারা দিন সোফায় ঘুমিয়ে থাকে", "bn"),
        ("என் பூனை நாள் முழுவதும் சோபாவில் தூங்குகிறது", "ta"),
        ("ድመቴ ቀኑን ሙሉ ሶፋ ላይ ትተኛለች", "am"),
        ("Der Kühlschrank ist schon wieder völlig leer", "de"),
        ("Eg veit ikkje kva eg skal gjere i morgon", "nb"),
        ("我哋今日去邊度食飯呀，你話事啦", "zh"),  # noqa: RUF001
        ("yaar aaj mausam kitna accha hai", "hi"),
    ],
)
def test_an_ordinary_sentence_is_certain(text, code):
    assert identify(text) == Language(code, True)


@pytest.mark.parametrize(
    "text",
    [
        "lol",
        "haha xd",
        "ok boomer",
        "Obama",
        "1 l0v3 my d0g 4nd my c4t 50 much",
        "w h a t  a  n i c e  d a y  w e  h a v e",
        "whaaaat a niiiice daaaay weeee haaaave",
        "whaat aa niicee daay wee haavee toodaay",
        "whàt á nícé dày wé hävé tödáy",
        "#whatanicedaywehavetoday",
        "status quo et cetera ad hominem",
    ],
)
def test_slang_names_and_disguised_english_are_english(text):
    assert identify(text).code == "en"


@pytest.mark.parametrize("text", ["", "123 456", "?!", "🙂🙂", "https://example.org"])
def test_a_text_without_words_has_no_language(text):
    assert identify(text) == Language(None, False)


def test_a_greeting_is_too_short_to_be_certain():
    assert not identify("hakuna matata").certain


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text())
def test_any_text_gets_a_language_code_or_an_uncertain_none(text):
    code, certain = identify(text)
    assert (code is None and not certain) or (len(code) in (2, 3) and code != "zxx")

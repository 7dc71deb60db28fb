"""Normalises the names and codes of languages, and gives the names of languages and territories."""

from functools import lru_cache

_NO_LANGUAGE = frozenset({"", "off", "none", "null", "und", "unknown", "false", "disabled", "zxx"})


@lru_cache(maxsize=4096)
def language_code(spelling: str | None) -> str | None:
    """`French`, `français`, `fre` and `fr-CH` all give `fr`. An unknown name is only lower-cased."""
    text = (spelling or "").strip().lower()
    if text in _NO_LANGUAGE:
        return None
    import langcodes  # slow to load, and many platforms never send a language

    if langcodes.tag_is_valid(text):
        return langcodes.Language.get(langcodes.standardize_tag(text, macro=True)).language
    try:
        return langcodes.find(text).language
    except LookupError:
        return text


@lru_cache(maxsize=1024)
def language_name(code: str) -> str:
    """The English name, for reasons such as "liked by Italian-speaking viewers"."""
    import langcodes

    return langcodes.Language.get(code).display_name() if langcodes.tag_is_valid(code) else code


@lru_cache(maxsize=1024)
def territory_name(code: str, language: str | None = None) -> str:
    """`DE` gives Germany or, in French, Allemagne. A platform's own name for a region stays as it is."""
    import langcodes

    if len(code) != 2 or not langcodes.tag_is_valid(f"und-{code}"):
        return code
    language = language if language and langcodes.tag_is_valid(language) else "en"
    return langcodes.Language.get(f"und-{code}").territory_name(language) or code

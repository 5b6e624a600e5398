"""Recognises other systems' password hashes, so that none is ever taken for a password."""

import re

from onetime.core.typed_text import visible

_DIGEST = r"(?:md[45]|sha-?(?:1|224|256|384|512))"
_ENCODED = r"[A-Za-z0-9+/.=_-]"
_FORMATS = [
    # crypt(3) and PHC strings: $name$, then parameters, salt and digest.
    rf"\$(?:[1-9]|2[abxy]|g?y|a|apr1|nt|shiro\d|{_DIGEST})(?:,rounds=\d+)?\$\S*{_ENCODED}{{20}}",
    r"2[abxy]\$\d\d\$[./A-Za-z0-9]{53}",  # A shell has taken bcrypt's first $.
    # These may be cut short, as Argon2's commas do in a CSV file.
    r"\$(?:argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*|bcrypt[\w-]*|firescrypt|fbscrypt)\$\S",
    # phpass, as in WordPress, phpBB and Drupal.
    r"U?\$[PHS]\$[./A-Za-z0-9]{31,}",
    # Django and Werkzeug name the algorithm first.
    rf"(?:pbkdf2|argon2|bcrypt|scrypt|crypt|unsalted|{_DIGEST})[\w-]*[$:]\S*[$:]\S{{13,}}",
    # LDAP, Dovecot and Spring Security name it in braces.
    r"\{(?:s?sha|s?md[45]|b?crypt|scrypt|blf-crypt|argon2|pbkdf2|pkcs5s2)[\w@.-]*\}\S{13,}",
    # MySQL, PostgreSQL, ASP.NET Identity and Keycloak.
    r"\*[0-9A-F]{40}",
    r"md5[0-9a-f]{32}|SCRAM-SHA-\d+\$\S{40,}",
    rf"AQAAAA{_ENCODED}{{70,}}",
    r"\"(?:salt|secretData)\\?\"\s*:",
]
# A real hash is far shorter, and the limit bounds the time that a match can take.
_LONGEST = 1024


def looks_like_a_hash(text: str) -> bool:
    """Say whether the text holds a format that declares itself a password hash.

    It may have something around it, such as Python's b'…', a lock mark or a salt.
    A bare digest does not count, since a password manager can make a password that looks the same.
    """
    return bool(re.search("|".join(_FORMATS), visible(text[:_LONGEST]), re.IGNORECASE))

"""Whether a text fits one SMS. A second segment doubles the price and can break autofill."""

# 3GPP TS 23.038: the default alphabet, and the characters that take an escape as well.
_GSM = frozenset(
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_GSM_ESCAPED = frozenset("\f^{}\\[~]|€")
_SMS_RETRIEVER_BYTES = 140


def fits_one_segment(text: str, *, for_sms_retriever: bool = False) -> bool:
    if for_sms_retriever and len(text.encode()) > _SMS_RETRIEVER_BYTES:
        return False
    if set(text) <= _GSM | _GSM_ESCAPED:
        return len(text) + sum(character in _GSM_ESCAPED for character in text) <= 160
    return len(text) + sum(ord(character) > 0xFFFF for character in text) <= 70  # In UTF-16.

"""Bytes to text, for model files and data files alike."""

# Single-byte encodings cannot be told apart from a few labels, so any other has to be named.
_DETECTED = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def decoded(content: bytes, encoding: str | None = None) -> str:
    import chardet

    encoding = encoding or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_DETECTED)["encoding"]
    return content.decode(encoding or "utf-8")

"""Reads a request's body in memory, within a limit that holds after decompression too."""

import zlib

from fastapi import HTTPException, Request

from driftline.traces.limits import MAX_BODY_BYTES

_WINDOWS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    too_large = HTTPException(413, f"the body is larger than {limit >> 20} MiB; send smaller batches")
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", *_WINDOWS):
        raise HTTPException(415, "Content-Encoding must be gzip, deflate or absent")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body, received = bytearray(), 0
    inflater = zlib.decompressobj(_WINDOWS[encoding]) if encoding in _WINDOWS else None
    try:
        async for chunk in request.stream():
            received += len(chunk)
            while inflater and chunk and len(body) <= limit:
                if inflater.eof:  # gzip files may be joined end to end
                    inflater = zlib.decompressobj(_WINDOWS[encoding])
                body += inflater.decompress(chunk, limit + 1 - len(body))
                chunk = inflater.unused_data
            body += chunk
            if max(len(body), received) > limit:
                raise too_large
    except zlib.error:
        raise HTTPException(400, f"the body is not valid {encoding}") from None
    if inflater and not inflater.eof:
        raise HTTPException(400, f"the {encoding} body is cut off")
    return bytes(body)

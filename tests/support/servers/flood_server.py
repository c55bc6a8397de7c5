"""Servers that never stop sending."""

import zlib

from loopback import head
from replies import chat_delta, sse

WORD = sse(chat_delta(content="word "))
_WINDOW_BITS = {"gzip": 31, "deflate": 15}


def endless(unit: bytes, encoding=None, status=200, opening=b""):
    """Answers every POST with `unit`, again and again, as fast as the client takes it."""

    def answer(request, peer):
        if request.method != "POST":
            return peer.reply({"data": []})
        block, first = unit * (1 + 65_536 // len(unit)), opening
        if encoding:
            packer = zlib.compressobj(wbits=_WINDOW_BITS[encoding])
            # After a full flush, a block stands alone and can be repeated.
            first, block = (
                packer.compress(each) + packer.flush(zlib.Z_FULL_FLUSH) for each in (first, block * 16)
            )
        fields = {"content-type": "text/event-stream"} | ({"content-encoding": encoding} if encoding else {})
        peer.write(head(status, fields) + first)
        while peer.pause(0):
            peer.write(block)
            request.sent_at.append(0)

    return answer

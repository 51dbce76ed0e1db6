"""A mail server on loopback."""

import email
import email.policy
import socket


class Inbox(list):
    """The messages that have arrived. `url` is the one for `--notify`."""

    def __enter__(self):
        from aiosmtpd.controller import Controller

        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"mailto://127.0.0.1:{port}?from=a@example.com&to=b@example.com"
        self._server = Controller(self, hostname="127.0.0.1", port=port)
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

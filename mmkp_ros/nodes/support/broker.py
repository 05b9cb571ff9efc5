"""A connection to an MQTT broker that outlasts the broker's restarts."""

import os
import secrets
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import Field, field_validator

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import read_settings_text
from mmkp_ros.core.settings import Settings

PASSWORD_VARIABLE = "MMKP_MQTT_PASSWORD"
PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEP_ALIVE = 10  # seconds; the broker sends the last will after one and a half times this
MAX_QUEUED = 10_000


class BrokerSettings(Settings):
    mqtt: str | None = Field(None, description="The broker: mqtt://user@host:port, or mqtts:// for TLS.")
    password_file: Path | None = Field(
        None, description=f"File that holds the user's password. Otherwise it is read from ${PASSWORD_VARIABLE}."
    )
    ca_file: Path | None = Field(None, description="Certificate that signed the broker's. By default the system's.")
    cert_file: Path | None = Field(None, description="Certificate and key in one PEM file, if the broker asks for one.")

    @field_validator("mqtt")
    @classmethod
    def _is_a_broker(cls, given: str) -> str:
        url = urlsplit(given if "://" in given else f"mqtt://{given}")
        if url.password is not None:
            raise ValueError(f"other users can read a password here; use password_file or ${PASSWORD_VARIABLE}")
        if url.scheme not in PORTS or not url.hostname or url.port == 0 or url.path.strip("/"):
            raise ValueError("write the broker as mqtt://user@host:port, or mqtts:// for TLS")
        return url.geturl()


class Broker:
    """`status_topic` reads online while connected, and offline by last will. Callbacks run in paho's thread."""

    def __init__(
        self, settings: BrokerSettings, status_topic: str, topics: list[str], on_message: Callable[[Any], None]
    ) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        if not settings.mqtt:
            raise MmkpError("name the broker in the parameter mqtt, as in mqtt://user@homeassistant.local")
        url = urlsplit(settings.mqtt)
        port = url.port or PORTS[url.scheme]
        self.address = f"{url.hostname}:{port}"
        self.problem = "connecting"
        self.retained = {status_topic: "online"}
        self._status_topic, self._topics = status_topic, topics
        self._lock = threading.Lock()
        # With one id, reconnecting ends the old connection, whose last will would otherwise come after `online`.
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"mmkp{secrets.token_hex(8)}")
        if url.username:
            client.username_pw_set(unquote(url.username), _password(settings.password_file))
        elif settings.password_file:
            raise MmkpError(f"a password needs a user name, as in {url.scheme}://user@{url.netloc}")
        if url.scheme == "mqtts":
            client.tls_set_context(_tls_context(settings))
        elif settings.ca_file or settings.cert_file:
            raise MmkpError(f"certificates need TLS: write mqtts://{url.netloc}")
        client.will_set(status_topic, "offline", qos=1, retain=True)
        client.max_queued_messages_set(MAX_QUEUED)
        client.reconnect_delay_set(1, 8)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_connect_fail, client.on_disconnect = self._on_failure, self._on_disconnect
        client.on_message = lambda _client, _data, message: on_message(message)
        client.connect_async(url.hostname or "", port, KEEP_ALIVE)

    def start(self) -> None:
        self._client.loop_start()

    def retain(self, topic: str, payload: str, queue: bool = False) -> None:
        """Set a topic's value. While the broker is away only the last is kept, or with `queue` each in turn."""
        with self._lock:
            if self.retained.get(topic) != payload:
                self.retained[topic] = payload
                if queue or not self.problem:
                    self._client.publish(topic, payload, qos=1, retain=True)

    def send(self, topic: str, payload: str, queue: bool = False) -> None:
        """While the broker is away the message is dropped, or with `queue` held for its return."""
        if queue or not self.problem:
            self._client.publish(topic, payload, qos=int(queue))

    def delete(self, topic: str) -> None:
        self._client.publish(topic, qos=1, retain=True)

    def resend(self) -> None:
        with self._lock:
            self.problem = ""
            for topic, payload in self.retained.items():
                self._client.publish(topic, payload, qos=1, retain=True)

    def close(self) -> None:
        if not self.problem:
            with suppress(RuntimeError, ValueError):  # the broker has only just gone
                self._client.publish(self._status_topic, "offline", qos=1, retain=True).wait_for_publish(1)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, client: Any, _data: None, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            cure = f"; check the user name, and password_file or ${PASSWORD_VARIABLE}"
            self.problem = f"refused: {reason}" + cure * (reason in ("Not authorized", "Bad user name or password"))
        else:
            # Only QoS 0 goes ahead of the queued alarms, which Home Assistant would ignore while we seem offline.
            client.publish(self._status_topic, "online", retain=True)
            client.subscribe([(topic, 1) for topic in self._topics])

    def _on_subscribe(self, *_: Any) -> None:
        # Not on connecting: paho sends its queue after that, and old values would then replace these.
        self.resend()

    def _on_failure(self, *_: Any) -> None:
        self.problem = str(sys.exc_info()[1])  # paho calls this while it handles the error

    def _on_disconnect(self, *_: Any) -> None:
        if not self.problem.startswith("refused"):
            self.problem = "the connection was closed"


def _password(path: Path | None) -> str | None:
    return read_settings_text(path.expanduser()).rstrip("\n") if path else os.environ.get(PASSWORD_VARIABLE)


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    ca_file, cert_file = (path and path.expanduser() for path in (settings.ca_file, settings.cert_file))
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            context.load_cert_chain(cert_file, password="")
    except OSError as error:
        names = " or ".join(str(path) for path in (ca_file, cert_file) if path)
        raise MmkpError(f"{names}: not a readable PEM certificate: {error.strerror}") from None
    return context

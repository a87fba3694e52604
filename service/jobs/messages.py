"""Messages to the operator's webhook, in the Standard Webhooks form."""

import asyncio
import ssl
from datetime import datetime
from typing import Literal

from pydantic_core import to_json, to_jsonable_python
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from service.jobs import durable
from service.kit.ids import now
from service.kit.logs import log
from service.kit.settings import Settings
from service.storage.records import MessageRecord
from service.storage.store import Store

MessageType = Literal[
    "monitor.alert", "audit.high_finding", "version.awaits_approval", "job.failed"
]

ANSWER_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 3_600
# Pauses double up to the longest, so this is a week. Time with no worker does not count.
MOST_TRIES = 180


def queue_message(
    store: Store, session: Session, event: MessageType, **data: str | int | datetime | None
) -> None:
    """Queue a message within the caller's transaction, if there is a webhook.

    Give only ids, codes and models' names. A sentence may quote an applicant's data.
    """
    if store.settings.webhook_url:
        message = MessageRecord(type=event, data=to_jsonable_python(data))
        session.add(message)
        session.flush()
        durable.enqueue_message(store.database, session, f"{message.id}-0")


def next_tries(session: Session) -> set[str]:
    waiting = session.execute(select(MessageRecord.id, MessageRecord.tries))
    return {f"{message_id}-{tries}" for message_id, tries in waiting}


def send_message(store: Store, try_id: str) -> None:
    """Make one try, and queue the next if it fails."""
    message_id, tries = try_id.split("-")
    is_due = (MessageRecord.id == message_id, MessageRecord.tries == int(tries))
    with store.database.reading() as session:
        message = session.scalar(select(MessageRecord).where(*is_due))
    if message is None:
        return
    made, fault = message.tries + 1, asyncio.run(_post(store.settings, message))
    if fault:
        event = "webhook failed" if made < MOST_TRIES else "webhook given up"
        log.error(event, message=message_id, type=message.type, tries=made, reason=fault)
    with store.database.writing() as session:
        if fault and made < MOST_TRIES:
            session.execute(update(MessageRecord).where(*is_due).values(tries=made))
            pause = min(2**made, _LONGEST_PAUSE_SECONDS)
            durable.enqueue_message(store.database, session, f"{message_id}-{made}", pause)
        else:
            session.execute(delete(MessageRecord).where(MessageRecord.id == message_id))


async def _post(settings: Settings, message: MessageRecord) -> str | None:
    """Return what went wrong. The answer's body is never read, and a redirect never followed."""
    import httpx
    from standardwebhooks import Webhook

    if not (settings.webhook_url and settings.webhook_secret):
        return "this worker has no EVENHAND_WEBHOOK_URL"
    body = to_json({"type": message.type, "timestamp": message.created_at, "data": message.data})
    signer, moment = Webhook(settings.webhook_secret.get_secret_value()), now()
    headers = {
        "content-type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": signer.sign(message.id, moment, body),
    }
    url = settings.webhook_url.get_secret_value()
    try:
        # One limit on the whole exchange, since httpx's own start again with every byte.
        async with (
            asyncio.timeout(ANSWER_SECONDS),
            httpx.AsyncClient(
                verify=ssl.create_default_context(), trust_env=False, timeout=None
            ) as client,
            client.stream("POST", url, content=body, headers=headers) as answer,
        ):
            return None if answer.is_success else f"status {answer.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        return type(error).__name__

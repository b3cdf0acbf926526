"""Tools that a model's provider runs. Their logs say which pages were opened, and not what was on them."""

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first
from fetchaudit.readers.dialects.traces.events import Call, Event, Returned


def hosted_events(node: Json) -> list[Event]:
    if node.get("type") == "web_search_call":
        opened, call_id = dig(node, "action", "type") == "open_page", as_id(node.get("id"))
        failed = "the call failed" if node.get("status") == "failed" else None
        call = Call(call_id, "open_page" if opened else "web_search", node.get("action"))
        return [call, Returned(call_id, None if opened else node.get("results"), failed)]
    found: list[Event] = []
    for page in dicts(node.get("urlMetadata") or node.get("url_metadata")):
        status = str(first(page, "urlRetrievalStatus", "url_retrieval_status"))
        failed = None if status.endswith(("SUCCESS", "UNSPECIFIED", "None")) else status
        found += [
            Call(None, "url_context", {"url": first(page, "retrievedUrl", "retrieved_url")}),
            Returned(None, None, failed),
        ]
    return found

"""Snippets of fetchaudit.toml that are ready to paste. Text from logs stays inside its quotes."""

from fetchaudit.render.text import UNPRINTABLE, count, printable
from fetchaudit.views.chunks import IndexHealth
from fetchaudit.views.explain import Silencing
from fetchaudit.views.suggest import Suggestion


def quoted(text: str) -> str:
    """Write a text as a TOML string, with its unprintable characters escaped."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped) + '"'


def silencing(scope: Silencing) -> str:
    """Write the `[[scope]]` that turns rules off for a host or a URL."""
    return f"[[scope]]\n{scope.key} = {quoted(scope.value)}\noff = [{', '.join(map(quoted, scope.rules))}]"


def marker(suggestion: Suggestion) -> str:
    """Write the `[[scope.marker]]` for a suggestion, under a comment that says where its text was seen."""
    seen = f"{count(suggestion.fetches, 'fetch')} of {count(suggestion.urls, 'URL')}"
    lines = [f"# {seen} on {printable(suggestion.host)}, such as {suggestion.example}"]
    lines += ["[[scope]]", f"host = {quoted(suggestion.host)}", "[[scope.marker]]"]
    lines += [f"name = {quoted(suggestion.name)}", f"text = {quoted(suggestion.text)}", 'where = "opening"']
    return "\n".join([*lines, f'verdict = "{suggestion.verdict}"', f"max_chars = {suggestion.max_chars}"])


_DELETING = {
    "Chroma": "client.get_collection({collection}).delete(ids=ids)",
    "FAISS": "store.delete(ids); store.save_local(folder)",
    "Qdrant": "client.delete({collection}, [int(one) if one.isdigit() else one for one in ids])",
    "LlamaIndex": "index.delete_nodes(ids, delete_from_docstore=True); index.storage_context.persist(folder)",
}
READING_IDS = 'ids = open("ids.txt", encoding="utf-8").read().splitlines()'


def deleting(index: IndexHealth) -> str:
    """The line of Python that deletes the chunks in `ids` from an index. A name from the store is only a literal."""
    line = _DELETING.get(index.store, "# Delete `ids` from the store that this was dumped from.")
    return line.format(collection=ascii(index.collection) if index.collection else "name")

"""The Jinja templates of the HTML pages. Every value is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from partsight.core.formatting import format_count, format_list, format_percent, format_seconds
from partsight.visualization.images import encode_data_uri


def load_template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("partsight.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.do"],
    )
    environment.filters["data_uri"] = encode_data_uri
    environment.globals.update(
        count=format_count, percent=format_percent, seconds=format_seconds, join_words=format_list
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(name)

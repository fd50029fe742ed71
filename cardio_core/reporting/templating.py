"""The templates of files that stand alone. Every value is escaped."""

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cardio_core.reporting"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)

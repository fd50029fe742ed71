"""Links to calculators: making them, showing them to a room, and withdrawing them."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from urllib.parse import urljoin, urlsplit

import streamlit as st

from cardio_core.study.access import LOOPBACK
from cardio_core.study.links import LIFETIMES, Link, links_within
from cardio_core.study.network import live_addresses
from pages.widgets import serving, visit
from pages.widgets.controls import act, bound, named, submit
from pages.widgets.text import plain

# A title, and what publishes that model for so many hours under a token.
Offer = tuple[str, Callable[[float, str], object]]


def addresses(path: str) -> list[str]:
    """Where others find a path. A presenter's own browser says "localhost", which is of no use to them."""
    own = urlsplit(urljoin(str(st.context.url or "http://localhost/"), path))
    listens = st.get_option("server.address") not in LOOPBACK
    hosts = live_addresses() if listens and own.hostname in LOOPBACK else []
    return [own._replace(netloc=f"{host}:{own.port or 80}").geturl() for host in hosts] or [own.geturl()]


def addresses_of(link: Link) -> list[str]:
    return addresses(f"calculator/{link.token}" if serving.routes else f"./?calculator={link.token}")


@st.dialog("Scan for the calculator", width="large")
def show_code(choices: list[str]) -> None:
    import segno

    address = st.selectbox("This machine is on several networks", choices) if len(choices) > 1 else choices[0]
    code = segno.make(address, error="l").svg_data_uri(border=4, light="white", omitsize=True)
    st.html(f'<img src="{code}" alt="QR code" style="display: block; margin: auto; width: min(100%, 72vh)">')
    st.code(address, language=None, wrap_lines=True)
    if urlsplit(address).hostname in LOOPBACK:
        st.caption("Only this machine can open this address. For phones to reach it, start with `--share`.")


def code_button(choices: list[str], key: str) -> None:
    if st.button("Show the QR code", icon=":material/qr_code:", key=key):
        show_code(choices)


def share(offer: Offer) -> None:
    hours = st.selectbox("The link lasts", index=2, **named(LIFETIMES))
    submit("Share as a calculator", offer[1], hours, "", width="stretch")


def show_links(offer: Offer | None = None) -> None:
    """Every live link of this visitor's, with the model that it really serves."""
    if not (links := links_within(visit.store().folder)):
        return
    st.subheader("Shared calculators", anchor=False)
    for link in links:
        with st.container(border=True):
            ends = datetime.fromtimestamp(link.ends).astimezone()
            st.markdown(f"**{plain(link.title)}** :gray[· until {ends:%d %b %Y, %H:%M %Z}]")
            st.code(addresses_of(link)[0], language=None, wrap_lines=True)
            with st.container(horizontal=True, vertical_alignment="center"):
                _controls(link, offer)


def _controls(link: Link, offer: Offer | None) -> None:
    code_button(addresses_of(link), f"code {link.token}")
    options = {"index": None, "placeholder": "End it in…", "label_visibility": "collapsed", "width": 170}
    bound(st.selectbox, "End it in", f"lasts {link.token}", None, link.lasting, **options, **named(LIFETIMES))
    if offer and offer[0] != link.title:
        left = (link.ends - datetime.now().timestamp()) / 3600
        update = partial(offer[1], left, link.token)
        act("Serve the model above instead", update, key=f"update {link.token}", help=plain(offer[0]))
    act("Stop sharing", link.withdraw, key=f"stop {link.token}")

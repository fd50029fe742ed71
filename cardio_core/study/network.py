"""The addresses at which others can reach this machine."""

import ipaddress
import re
import socket

import psutil

_VIRTUAL = re.compile(r"docker|veth|br-|virbr|vmnet|vbox|virtual|wsl|utun|tun|tap", re.IGNORECASE)


def live_addresses() -> list[str]:
    """Those of adapters that are up, the likeliest first. A self-assigned address means that there is no network."""
    states, found = psutil.net_if_stats(), []
    for adapter, addresses in psutil.net_if_addrs().items():
        for address in (ipaddress.ip_address(one.address) for one in addresses if one.family == socket.AF_INET):
            if adapter in states and states[adapter].isup and not (address.is_loopback or address.is_link_local):
                found.append((bool(_VIRTUAL.search(adapter)), str(address)))
    return [address for _, address in sorted(found, key=lambda one: one[0])]


def own_names() -> list[str]:
    """All that it may be called once any adapter is connected."""
    addresses = [one.address for own in psutil.net_if_addrs().values() for one in own if one.family == socket.AF_INET]
    name = socket.gethostname().lower()
    return list(dict.fromkeys([*live_addresses(), name, f"{name}.local", *addresses]))

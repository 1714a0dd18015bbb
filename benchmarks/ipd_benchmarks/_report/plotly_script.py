"""Plotly's script, made quicker to start. Starting it is most of the time that a report takes to open.

Each change leaves a script that it doesn't recognize as it was, so another version is at worst slower.
"""

import re

from plotly.offline import get_plotlyjs

_MODULES = re.compile(r"([\w$]+)\.register\(\[((?:[\w$]+\(\),){20,}[\w$]+\(\))\]\);")
_WRAPPED = re.compile(
    r'(/\*\*.*?\*/)\s*\(\s*function\(root, factory\).{1,400}?"use strict";var Plotly=\(\(\)=>\{'
    r"(.*)return Plotly;\s*\}\)\);\s*",
    re.DOTALL,
)


def plotly_script() -> str:
    script = _MODULES.sub(_only_as_far_as_needed, get_plotlyjs())
    # Browsers parse these megabytes once more for each arrow function around them.
    if parts := _WRAPPED.fullmatch(script):
        return f'{parts[1]}\n"use strict";var Plotly=(function(){{{parts[2]}'
    return script


def _only_as_far_as_needed(found: re.Match[str]) -> str:
    """Scatter charts are built in, and bars and heat maps come early, before the slow maps and 3D charts."""
    plotly, loaders = found[1], found[2].replace("()", "")
    return (
        f'{{const needed=new Set(["bar","heatmap"]);for(const load of [{loaders}])'
        f"if(needed.size){{const part=load();{plotly}.register(part);needed.delete(part.name)}}}}"
    )

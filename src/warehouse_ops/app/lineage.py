"""The graph around one node: a few steps each way, and in each step the few nodes that matter most."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout

from warehouse_ops.app.visit import Visit

WIDTH, HEIGHT, GAP, MARGIN = 196, 46, 56, 6
NODES_IN_A_STEP = 6
URGENCY = {"error": 0, "warn": 1}
# One step more than is drawn, to say how much lies beyond.
EDGES = """
    with recursive reached (parent_id, child_id, steps) as (
        select parent_id, child_id, 1 from {ops_lineage} where {near} = %(id)s
        union
        select l.parent_id, l.child_id, r.steps + 1
        from reached as r
        join {ops_lineage} as l on l.{near} = r.{far}
        where r.steps <= %(depth)s
    )
    select distinct {near} as near, {far} as far
    from reached
    where child_id = %(id)s or split_part(child_id, '.', 1) not in ('test', 'unit_test')
"""
UP, DOWN = ("child_id", "parent_id"), ("parent_id", "child_id")

Pair = tuple[str, str]


@dataclass
class Box:
    node_id: str
    status: str | None
    x: float
    y: float
    more_above: int
    more_below: int


@dataclass
class Drawing:
    boxes: list[Box]
    paths: list[str]
    width: float
    height: float


class Neighbourhood:
    def __init__(self, visit: Visit, node_id: str, depth: int) -> None:
        self.node_id = node_id
        self.depth = depth
        self.up, self.down = (self._edges(visit, *direction) for direction in (UP, DOWN))

    @property
    def node_ids(self) -> list[str]:
        return list({self.node_id, *(far for _, far in self.up + self.down)})

    def draw(self, statuses: Mapping[str, str]) -> Drawing | None:
        shown = {self.node_id} | self._choose(self.up, statuses) | self._choose(self.down, statuses)
        pairs = {*self.down, *((parent, child) for child, parent in self.up)}
        edges = sorted(pair for pair in pairs if shown.issuperset(pair))
        if not edges:
            return None
        places, routes = _lay_out(sorted(shown), edges)
        above, below = (
            Counter(near for near, far in side if far not in shown) for side in (self.up, self.down)
        )
        boxes = [Box(id, statuses.get(id), x, y, above[id], below[id]) for id, (x, y) in places.items()]
        corners = [*places.values(), *(point for route in routes for point in route)]
        return Drawing(
            sorted(boxes, key=lambda box: (box.x, box.y)),
            [_path(route) for route in routes],
            max(x for x, _ in corners) + WIDTH + MARGIN,
            max(y for _, y in corners) + HEIGHT + MARGIN,
        )

    def _edges(self, visit: Visit, near: str, far: str) -> list[Pair]:
        rows = visit.all(
            EDGES.replace("{near}", near).replace("{far}", far), id=self.node_id, depth=self.depth
        )
        return [(row["near"], row["far"]) for row in rows]

    def _choose(self, edges: list[Pair], statuses: Mapping[str, str]) -> set[str]:
        def urgency(id: str) -> tuple[int, bool, str]:
            return URGENCY.get(statuses.get(id, ""), len(URGENCY)), not id.startswith("exposure."), id

        chosen, step = set[str](), {self.node_id}
        for _ in range(self.depth):
            reached = {far for near, far in edges if near in step} - chosen
            step = set(sorted(reached, key=urgency)[:NODES_IN_A_STEP])
            chosen |= step
        return chosen


Point = tuple[float, float]


def _lay_out(node_ids: list[str], pairs: list[Pair]) -> tuple[dict[str, Point], list[list[Point]]]:
    """Top left corners, of the boxes and of the gaps that each edge passes. grandalf draws downwards."""
    vertices = {id: Vertex(id) for id in node_ids}
    for vertex in vertices.values():
        vertex.view = SimpleNamespace(w=HEIGHT, h=WIDTH)
    edges = [Edge(vertices[parent], vertices[child]) for parent, child in pairs]
    layout = SugiyamaLayout(Graph(list(vertices.values()), edges).C[0])
    layout.xspace, layout.yspace, layout.dw = 10, GAP, 0
    layout.init_all(optimize=True)
    layout.draw()
    top = min(vertex.view.xy[0] for layer in layout.layers for vertex in layer)

    def corner(vertex: Vertex) -> Point:
        y, x = vertex.view.xy
        return round(x - WIDTH / 2 + MARGIN), round(y - top + MARGIN)

    stops = (layout.ctrls[edge].values() if edge in layout.ctrls else edge.v for edge in edges)
    return {id: corner(v) for id, v in vertices.items()}, [sorted(map(corner, route)) for route in stops]


def _path(route: list[Point]) -> str:
    points = [(x, y + HEIGHT / 2) for x, y in route]
    curves = (
        f"H{x + WIDTH} C{to_x - GAP / 2},{y} {to_x - GAP / 2},{to_y} {to_x},{to_y}"
        for (x, y), (to_x, to_y) in pairwise(points)
    )
    return f"M{points[0][0] + WIDTH},{points[0][1]} {' '.join(curves)}"

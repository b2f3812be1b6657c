"""A person's graph, drawn as a tree that grows from them to the right."""

from collections import defaultdict
from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import render

from memoryadmin.services import connections, paging
from memoryadmin.services.connections import Graph, Link, Node
from memoryadmin.web import http

MAX_DRAWN = 40
NODE_WIDTH, NODE_HEIGHT = 190, 40
COLUMN, ROW, MARGIN = 400, 56, 12
# From a node to where its edges have fanned out and run level, under their labels.
FAN = 60


@dataclass(frozen=True)
class Box:
    node: Node
    x: int
    y: int


@dataclass(frozen=True)
class Arrow:
    link: Link
    path: str
    x: int
    y: int
    # It points leftwards.
    backwards: bool


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int
    node_width: int = NODE_WIDTH
    node_height: int = NODE_HEIGHT


def index(request: http.Request) -> HttpResponse:
    graph = connections.graph(request.actor, request.GET.get("person", ""))
    page = paging.sliced(graph.links, http.cursor(request))
    context = {"subject": graph.subject, "graph": graph, "page": page, "drawing": draw(graph)}
    return render(request, "people/connections.html", context)


def draw(graph: Graph) -> Drawing:
    """Every edge has a row of its own. A node that two edges reach is drawn again, so that no lines cross."""
    touching: dict[Node, list[int]] = defaultdict(list)
    links = sorted(graph.links, key=lambda link: graph.centre not in (link.start, link.end))[:MAX_DRAWN]
    for number, link in enumerate(links):
        for node in dict.fromkeys((link.start, link.end)):
            touching[node].append(number)
    boxes: list[Box] = []
    arrows: list[Arrow] = []
    taken: set[int] = set()

    def place(node: Node, depth: int, top: int) -> tuple[Box, int]:
        """Returns its box, and the first free row below it."""
        own = [number for number in touching[node] if number not in taken]
        taken.update(own)
        children, row = [], top
        for link in (links[number] for number in own):
            child, row = place(link.end if link.start == node else link.start, depth + 1, row)
            children.append((link, child))
        y = (children[0][1].y + children[-1][1].y) // 2 if children else MARGIN + top * ROW
        boxes.append(box := Box(node, MARGIN + depth * COLUMN, y))
        arrows.extend(_arrow(link, box, child) for link, child in children)
        return box, max(row, top + 1)

    rows = 0
    for root in (graph.centre, *(link.start for link in links)):
        if not boxes or not taken.issuperset(touching[root]):
            rows = place(root, 0, rows)[1]
    return Drawing(boxes, arrows, max(box.x for box in boxes) + NODE_WIDTH + MARGIN, rows * ROW + MARGIN)


def _arrow(link: Link, parent: Box, child: Box) -> Arrow:
    x, y, level = parent.x + NODE_WIDTH, parent.y + NODE_HEIGHT // 2, child.y + NODE_HEIGHT // 2
    path = f"M{x} {y}C{x + FAN // 2} {y} {x + FAN // 2} {level} {x + FAN} {level}H{child.x}"
    return Arrow(link, path, (x + FAN + child.x) // 2 - 6, level - 7, link.start != parent.node)

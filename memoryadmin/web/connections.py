"""A person's graph, drawn as a tree that grows from them to the right."""

from collections import deque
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

    @property
    def letters(self) -> int:
        """How many of its label fit. Cyrillic ones are wider."""
        return 22 if self.node.label.isascii() else 18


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
    links = sorted(graph.links, key=lambda link: graph.centre not in (link.start, link.end))[:MAX_DRAWN]
    roots, branches = _forest(graph.centre, links)
    boxes: list[Box] = []
    arrows: list[Arrow] = []

    def place(node: Node, onward: list[Link], depth: int, top: int) -> tuple[Box, int]:
        """Returns its box, and the first free row below it."""
        children, row = [], top
        for link in onward:
            child, row = place(_far_end(link, node), branches.get(id(link), []), depth + 1, row)
            children.append((link, child))
        y = (children[0][1].y + children[-1][1].y) // 2 if children else MARGIN + top * ROW
        boxes.append(box := Box(node, MARGIN + depth * COLUMN, y))
        arrows.extend(_arrow(link, box, child) for link, child in children)
        return box, max(row, top + 1)

    rows = 0
    for root, onward in roots:
        rows = place(root, onward, 0, rows)[1]
    return Drawing(boxes, arrows, max(box.x for box in boxes) + NODE_WIDTH + MARGIN, rows * ROW + MARGIN)


def _forest(centre: Node, links: list[Link]) -> tuple[list[tuple[Node, list[Link]]], dict[int, list[Link]]]:
    """The roots with their edges, and the edges that go on from each edge. A node branches where it is nearest."""
    left, branches = list(links), {}
    roots: list[tuple[Node, list[Link]]] = []

    def take(node: Node) -> list[Link]:
        taken = [link for link in left if node in (link.start, link.end)]
        left[:] = [link for link in left if node not in (link.start, link.end)]
        return taken

    while left or not roots:
        root = left[0].start if roots else centre
        roots.append((root, take(root)))
        waiting = deque((link, root) for link in roots[-1][1])
        while waiting:
            link, near = waiting.popleft()
            branches[id(link)] = take(far := _far_end(link, near))
            waiting.extend((onward, far) for onward in branches[id(link)])
    return roots, branches


def _far_end(link: Link, near: Node) -> Node:
    return link.end if link.start == near else link.start


def _arrow(link: Link, parent: Box, child: Box) -> Arrow:
    x, y, level = parent.x + NODE_WIDTH, parent.y + NODE_HEIGHT // 2, child.y + NODE_HEIGHT // 2
    path = f"M{x} {y}C{x + FAN // 2} {y} {x + FAN // 2} {level} {x + FAN} {level}H{child.x}"
    return Arrow(link, path, (x + FAN + child.x) // 2 - 6, level - 7, link.start != parent.node)

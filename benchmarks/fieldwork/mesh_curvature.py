"""Vertex normals, areas and angle-defect curvature of a scanned triangle mesh."""

import numpy as np

KIND = "indexing"


def inputs(size, rng):
    n = {"small": 7, "medium": 200, "large": 600}[size]
    u, v = np.meshgrid(np.arange(n), np.arange(n))
    verts = np.stack([u, v, 3 * np.sin(u / 5) * np.cos(v / 7)], -1).reshape(-1, 3) + rng.normal(0, 0.08, (n * n, 3))
    k = (v * n + u)[:-1, :-1].ravel()
    faces = np.concatenate([np.c_[k, k + 1, k + n], np.c_[k + 1, k + n + 1, k + n]])
    return verts, rng.permutation(faces)


def unit(v):
    return v / np.sqrt((v * v).sum(axis=1))[:, None]


def run(verts, faces):
    tri = verts[faces]
    fn = np.cross(tri[:, 1] - tri[:, 0], tri[:, 2] - tri[:, 0])
    area = np.linalg.norm(fn, axis=1) / 2
    normals = np.zeros_like(verts)
    defect = np.full(len(verts), 2 * np.pi)
    for c in range(3):
        e1, e2 = unit(tri[:, (c + 1) % 3] - tri[:, c]), unit(tri[:, (c + 2) % 3] - tri[:, c])
        np.subtract.at(defect, faces[:, c], np.arccos(np.einsum("ij,ij->i", e1, e2)))
        np.add.at(normals, faces[:, c], fn)
    vertex_area = np.bincount(faces.ravel(), weights=np.repeat(area / 3, 3))
    return unit(normals), vertex_area, defect / vertex_area

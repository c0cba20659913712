"""Damped least-squares inverse kinematics of a six-axis arm for a batch of targets."""

import numpy as np

KIND = "linalg"
DH = [(0.0, 0.089, 1.5708), (-0.425, 0, 0), (-0.392, 0, 0), (0, 0.109, 1.5708), (0, 0.095, -1.5708), (0, 0.082, 0)]


def forward(q):
    T = np.broadcast_to(np.eye(4), (len(q), 4, 4))
    frames = [T]
    for theta, (a, d, alpha) in zip(q.T, DH, strict=True):
        c, s, ca, sa = np.cos(theta), np.sin(theta), np.cos(alpha), np.sin(alpha)
        A = np.zeros((len(q), 4, 4))
        A[:, 0] = np.array([c, -s * ca, s * sa, a * c]).T
        A[:, 1] = np.array([s, c * ca, -c * sa, a * s]).T
        A[:, 2:] = [[0, sa, ca, d], [0, 0, 0, 1]]
        T = T @ A
        frames.append(T)
    return np.stack(frames, axis=1)


def inputs(size, rng):
    n, iters = {"small": (4, 1), "medium": (4500, 5), "large": (38_000, 5)}[size]
    q = rng.normal([0, -1, 1.4, -0.5, 1, 0], 0.25, (n, 6))
    return q, forward(q + rng.normal(0, 0.1, q.shape))[:, -1, :3, 3].copy(), iters


def run(q, target, iters, damping=0.1):
    for _ in range(iters):
        frames = forward(q)
        tip = frames[:, -1, :3, 3]
        Jt = np.cross(frames[:, :-1, :3, 2], tip[:, None] - frames[:, :-1, :3, 3])
        JJt = Jt.transpose(0, 2, 1) @ Jt + damping**2 * np.eye(3)
        q = q + (Jt @ np.linalg.solve(JJt, (target - tip)[..., None]))[..., 0]
    return q, np.sqrt(np.linalg.det(JJt))

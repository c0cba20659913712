"""Mahony complementary filter fusing gyro and accelerometer samples into a quaternion."""

import math

import numpy as np

KIND = "scalar-loop"


def qmul(a, b):
    w1, x1, y1, z1 = a
    w2, x2, y2, z2 = b
    return np.array(
        [
            w1 * w2 - x1 * x2 - y1 * y2 - z1 * z2,
            w1 * x2 + x1 * w2 + y1 * z2 - z1 * y2,
            w1 * y2 - x1 * z2 + y1 * w2 + z1 * x2,
            w1 * z2 + x1 * y2 - y1 * x2 + z1 * w2,
        ]
    )


def inputs(size, rng):
    n = {"small": 6, "medium": 1000, "large": 10_000}[size]
    return rng.normal(0.01, 0.1, (n, 3)), rng.normal([0.8, -0.5, 9.7], 0.2, (n, 3)), 0.005


def run(gyro, accel, dt, kp=1.5, ki=0.1):
    q = np.array([1.0, 0.0, 0.0, 0.0])
    bias = np.zeros(3)
    tilt = []
    for omega, acc in zip(gyro, accel, strict=True):
        w, x, y, z = q
        gravity = np.array([2 * (x * z - w * y), 2 * (w * x + y * z), w * w - x * x - y * y + z * z])
        error = np.cross(acc / np.linalg.norm(acc), gravity)
        bias += ki * error * dt
        q = q + 0.5 * dt * qmul(q, (0.0, *(omega + kp * error + bias)))
        q /= math.sqrt(q @ q)
        tilt.append((math.atan2(gravity[1], gravity[2]), math.asin(-gravity[0])))
    return q, bias, np.degrees(np.array(tilt))

"""Loops over slices of matrices, in the forms that the code generator reorders, and in forms just beside those.

Such a program has no array with three axes, so that each of its extents can be long.
"""

from tests.fuzz.expressions import Dim, Expressions

_MATRICES = [("a", "n", "m"), ("b", "n", "m"), ("a.T", "m", "n"), ("b.T", "m", "n"), ("c", "m", "k"), ("c.T", "k", "m")]
_VECTORS = {"n": "uw", "m": "v", "k": "r"}


def indented(lines):
    return [f"    {line}" for line in lines]


class Motifs(Expressions):
    def __init__(self, rng, variables):
        super().__init__(rng, [x for x in variables if len(x.shape) < 3], is_large=True)
        self.is_plain = True

    def term(self, shape, depth, at_most="f", broadcasts=False):
        if depth <= 0 or self.chance(0.3):
            return self.leaf(shape, broadcasts)
        return self.rng.choice([self.arithmetic] * 8 + [self.choice])(shape, depth - 1)

    def makers(self):
        makers = [self.sweep, self.steps, self.row_updates, self.products, self.stencils, self.stencils] * 2
        makers += [self.rank_one, self.dots, self.columns, self.windows, self.points, self.settling]
        return [*makers, self.recurrence, self.recurrence, self.queues, self.groups, self.tables, self.tables]

    def body(self):
        lines = ["(n, m), k = a.shape, len(r)", "total, big = 0, 1"]
        for _ in range(self.pick(1, 1, 2)):
            lines += self.rng.choice(self.makers())(*self.rng.choice(_MATRICES))
        return [*lines, "return total, big"]

    def along(self, *axes, **counters):
        """An expression with these axes, in loops with these counters."""
        self.counters = list(counters.items())
        return self.term(tuple(map(Dim, axes)), self.pick(0, 0, 1, 2))

    def vector(self, axis):
        return self.rng.choice(_VECTORS[axis])

    def update(self):
        return self.pick("+=", "+=", "-=", "=")

    def loop(self, counter, limits, *lines):
        """Now and then, something in the body stands in the way of reordering, or ends the loop."""
        lines = list(lines)
        if self.chance(0.25):
            obstacle = self.pick(
                f"if {counter} == 29 + z: break",
                f"total += v[p[{counter}]]",
                f"total += 1 // (33 + z - {counter})",
                "big = big << 3 if big.bit_length() < 70 else 1",
                f"{self.pick(*'abc')}[{self.pick(counter + ' % 2', -1)}, {self.pick(0, -1)}] += 1",
                f"w[0] = 1 / u[{counter} % n]",
            )
            lines.insert(self.pick(0, len(lines)), obstacle)
        return [f"for {counter} in range({limits}):", *indented(lines)]

    def recurrence(self, x, rows, columns):
        """A dynamic programme over single elements, whose `min` and `max` mix ints with floats."""
        near = [f"{x}[i, j - 1]"] * 2 + [
            f"{x}[i - 1, j]",
            f"{x}[i - 1, j - 1]",
            f"{x}[j % {rows}, i % {columns}]",
            "0",
            "z",
        ]
        first, second = (
            f"{self.rng.choice(near)}{self.pick('', ' - 1', ' + ' + self.vector(columns) + '[j]')}" for _ in "12"
        )
        value = f"{self.pick('min', 'max')}({first}, {second}{self.pick('', ', 3', ', total')})"
        body = [f"{x}[i, j] {self.pick('=', '=', '-=')} {value}"]
        body += [f"if {x}[i, j] {self.pick('<', '>=')} total: total = {self.pick(value, 'j')}"] * self.chance(0.4)
        limits = self.pick(f"1, {columns}", f"1, min(i, {columns})", f"{columns} - 1, 0, -1")
        return self.loop("i", f"1, {rows}", *self.loop("j", limits, *body))

    def queues(self, x, rows, columns):
        value = self.pick(f"{x}[i, -1]", "i / 4", "big", f"{x}[i, :2].max()")
        uses = [
            [f"heapq.heappush(heap, (int(p[i % n]), i, {value}))", "if i % 3 == 2: total += heapq.heappop(heap)[-1]"],
            [f"window.append({value})", "total += window[0] if i % 4 else window.pop()"],
            [f"pairs.append((i, {value}))", f"{x}[pairs[len(pairs) // 2][0], 0] += pairs[-1][1]"],
            [f"sums[p[i % n] % 5] += {value}"],
            [f"total += {{'a': 1, 'b': 0.5, 'c': s}}[('abcab' * 9)[i % 45]] * {value}"],
        ]
        start = "heap, window, pairs, sums = [], collections.deque(maxlen=3), [], collections.defaultdict(float)"
        body = [line for use in self.rng.sample(uses, 2) for line in use] + ["sot.graph_break()"] * self.chance(0.1)
        return [start, *self.loop("i", rows, *body), "box.log.append((heap, list(window), pairs, dict(sums)))"]

    def groups(self, x, rows, columns):
        picked = f"snap({x})[snap({self.vector(rows)}) == j]"
        return self.loop("j", self.pick(2, 7), f"{self.vector(columns)} += {picked}.{self.pick('sum', 'any')}(axis=0)")

    def sweep(self, x, rows, columns):
        earlier = self.pick(*[f"{x}[i - 1]"] * 5, f"{x}[i - 1, ::-1]", f"{x}[i - 1, 0]", f"np.roll({x}[i - 1], 1)")
        lines = [f"{x}[i] {self.update()} {earlier} * 0.5 + {self.along(columns, i=rows)}"]
        lines += [f"{self.vector(columns)}[...] {self.update()} {x}[i]"] * self.chance(0.4)
        lines = self.loop("i", self.pick(f"1, {rows}", f"{rows} - 1, 0, -1"), *lines)
        return ["for _ in range(20):", *indented(lines)] if self.chance(0.4) else lines

    def steps(self, x, rows, columns):
        """Time steps, in which each row or column may need only itself."""
        lines = []
        for _ in range(self.pick(1, 1, 2)):
            target, source = self.pick(*[(":, 1:", ":, :-1"), (":, :-2", ":, 2:"), (":", ":")] * 2, ("1:", ":-1"))
            other = f"({self.along(rows, columns)})[{target}]"
            lines += [f"{x}[{target}] = {x}[{source}] * 0.25 + {other}"]
        return self.loop("i", self.pick("z + 99", 100), *lines)

    def stencils(self, x, rows, columns):
        """Statements that read each other's rows a little way off, with edges, totals and arrays that change places."""
        names = ["f", "g", "h"]
        start = [f"f, g, h = {x} * 1.0, np.ones_like({x} * 1.0), {x} - 1.0", "edge = np.zeros((70, f.shape[1]))"]

        def part():
            down, across = self.rng.randrange(4), self.rng.randrange(3)
            return f"[{down} : {down - 3 or ''}, {across} : {across - 2 or ''}]"

        def shifted():
            name = self.rng.choice(names)
            rolled = f"np.roll({name}, {self.pick(1, -1, 'z')}, {self.pick(0, 1, 1)})"
            return self.pick(*[name] * 7, rolled) + part()

        def statement():
            target, mix = self.rng.choice(names), " + ".join(shifted() for _ in range(self.pick(1, 2, 3)))
            source = self.rng.choice(names)
            return self.pick(
                *[[f"{target}{part()} {self.update()} 0.25 * ({mix})"]] * 5,
                [f"y = np.sqrt(abs({source}))", f"{target}[1:-1] = y[2:] - y[:-2] + y[1:-1]"],
                [f"y = {target}.copy()", f"{target}[1:-1] = (y[2:] + y[:-2]) / 2"],
                [f"{target} = {target} * 0.5 + {source}[{self.pick(':', '0', ':, :1', '::-1')}]"],
                [f"{target}[{self.pick('0', '-1', '2')}] = {source}[{self.pick('1', '-2', '0')}]"],
                [f"{target}[:, 0] = {source}[:, {self.pick(1, -1)}]"],
                [f"{target}[{self.pick(1, f'{rows} // 2')}, 1] += {self.pick('i', 'math.sqrt(40 - i)', 'u[i % n]')}"],
                [f"edge[i] = {source}[{self.pick(0, 2, -1)}]"],
                [f"total = {self.pick(f'snap({mix}).sum() + 0', f'abs({mix}).max()')}"],
            )

        lines = [line for _ in range(self.pick(1, 2, 3, 4)) for line in statement()]
        lines += self.pick([], [], ["f, g = g, f"], ["f, g, h = g, h, f"])
        lines = self.loop("i", self.pick("z + 9", 7, 45), *lines) if self.chance(0.75) else ["i = 1", *lines]
        return [*start, *lines, "box.log.append((f, g, h, edge))"]

    def settling(self, x, rows, columns):
        """Updates under a mask that sooner or later holds nowhere."""
        mask = self.pick("y < 5", "abs(y) < 4", "y * y < 30", "y < i / 4")
        lines = [f"mask = {mask}", f"y[mask] = y[mask] * {self.pick(1.25, 'y[mask]')} + {self.pick(1, f'{x}[mask]')}"]
        lines += [f"out[mask] {self.pick('= i', '+= 1', '+= i')}"] * self.chance(0.7)
        return [
            f"y, out = {x} * 0.5, np.zeros({x}.shape, int)",
            *self.loop("i", 25, *lines),
            "box.log.append((y, out))",
        ]

    def row_updates(self, x, rows, columns):
        if self.chance(0.5):
            part = self.pick(":", ":", "1:", "::2", "i:")
            term = f"{self.along(i=rows)} * {x}[i, {part}]"
            return self.loop("i", rows, f"{self.pick(self.vector(columns), f'{x}[0]')}[{part}] {self.update()} {term}")
        limits = self.pick("i", "i", f"i + 1, {rows}", rows, "i + 1")
        inner = self.loop("j", limits, f"{x}[i] -= {self.along(j=rows)} * 0.01 * {x}[j]")
        return self.loop("i", f"min({rows}, 40)", *inner)

    def columns(self, x, rows, columns):
        read = self.pick(f"{x}[:, i]", f"{x}[::-1, i]", f"{x}[j % {rows}, i]", f"({x}[i % {rows}].max() + 0)")
        inner = self.loop("j", self.pick(f"i + 1, {columns}", "i"), f"{x}[:, j] -= 0.01 * {read}")
        return self.loop("i", columns, *inner)

    def rank_one(self, x, rows, columns):
        if self.chance(0.5):
            left, right = self.along("n", i="k"), self.pick("c[:, i]", "c[::-1, i]", "a[0]", self.along("m", i="k"))
            return self.loop("i", "k", f"{self.pick('a', 'b')} += np.outer({left}, {right})")
        rest = self.pick("i + 1:", "i + 1:", "i:", ":i")
        product = self.pick("np.outer({}, {})", "{}[:, None] * {}").format(f"{x}[{rest}, i]", f"{x}[i, {rest}]")
        return self.loop("i", f"min({rows}, {columns})", f"{x}[{rest}, {rest}] -= 0.01 * {product}")

    def dot(self, left, right):
        forms = ["{} @ {}", "{} @ {}", "np.dot({}, {})", "({} * {}).sum()", "np.einsum('i,i->', {}, {})"]
        return f"({self.rng.choice(forms).format(left, right)} + 0)"

    def dots(self, x, rows, columns):
        start = f"x, y = snap({x}), snap({self.vector(columns)})"
        if self.chance(0.4):
            store = f"out[i, j] = {self.dot('x[i]', self.pick('x[j]', 'x[j]', 'x[j, ::-1]'))}"
            inner = self.loop("j", self.pick(rows, "i", f"i, {rows}"), store)
            lines = self.loop("i", f"min({rows}, 30)", *inner, *["x[i] = snap(x[i] + y)"] * self.chance(0.3))
            return [start, f"out = np.zeros((30, {rows}))", *lines, "box.log.append(out)"]
        part = self.pick(":i", "i + 1:", ":", ":3", ":i:2")
        target = self.pick(f"y[i % {columns}]", f"x[(i + 1) % {rows}, 0]", f"{self.vector(rows)}[i]")
        lines = self.loop("i", rows, f"{target} = snap({self.dot(f'x[i, {part}]', f'y[{part}]')} % 5)")
        return [start, *lines, "box.log.append((x, y))"]

    def products(self, x, rows, columns):
        left, right = self.pick("a", "b", "a.T.copy().T"), self.pick("c", "c", "c.T.copy().T")
        start = [f"x, y = snap({left}), snap({right})", "out = np.zeros((n, k), x.dtype)"]
        whole = self.pick("x @ y", "np.einsum('ij,jk->ik', x, y)", "(y.T @ x.T).T")
        lines = self.pick(
            [f"out[i] {self.update()} {self.pick('x[i] @ y', 'y.T @ x[i]', 'x[-1 - i] @ y', 'x[p[i]] @ y')} + 0"],
            ["out[i] = out[i - 1] * 0.5 + (np.dot(x[i], y) + 0)"],
            ["out[i] = (x[i, :, None] * y).sum(0) + 0"],
            ["u[i:] += x[i] @ x[i:].T + 0"],
            ["w[:i] -= x[:i] @ x[i] + 0"],
            ["out[i : i + 7] += x[i : i + 7] @ y + 0"],
            ["if i % 16 == 0:", f"    out += {whole} + 0"],
        )
        written = self.pick("x[i]", "x[i - 1]", "x[(i + 2) % n]", "y[i % m]")
        lines += [f"{written} = snap({written} + 1)"] * self.chance(0.3)
        return [*start, *self.loop("i", self.pick("n", "n", "1, n"), *lines), "box.log.append((x, y, out))"]

    def windows(self, x, rows, columns):
        high, wide, target = self.pick(1, 2, 3, 5), self.pick(2, 3, 4, 7, "z + 5"), self.pick("out", "out", "x")
        start = [f"x, h, g = snap({x}), {high}, {wide}", "y, out = x[:h, :g].copy(), np.zeros_like(x)"]
        down, across = f"{rows} - h + 1", f"{columns} - g + 1"
        window = self.pick("(x[i : i + h, j : j + g] * y).sum()", "x[i : i + h, j : j + g].max()")
        shifted = f"out[: {down}, : {across}] += y[i, j] * x[i : i + {down}, j : j + {across}]"
        slid = f"np.{self.pick('convolve', 'correlate')}(x[i], y[0], '{self.pick('same', 'valid', 'full')}')"
        lines = self.pick(
            self.loop("i", f"min({down}, 12)", *self.loop("j", across, f"{target}[i, j] = snap({window} % 7)")),
            self.loop("i", "h", *self.loop("j", "g", shifted)),
            self.loop("j", across, f"{target}[:, j] = snap(x[:, j : j + g].sum(1) % 7)"),
            self.loop("i", rows, f"{target}[i, : {across}] = snap({slid}[: {across}] % 7)"),
        )
        return [*start, *lines, "box.log.append((x, out))"]

    def tables(self, x, rows, columns):
        """An array that is put together from parts, some of which must wait for a reduction, and then used whole."""
        width, axis = self.pick(2, 3, 5, 7, 8, 9, 14, 17), self.pick(1, 1, 1, 0)

        def part():
            plain = self.pick("y", "np.ones_like(y)", f"snap({self.along(rows)}) * 1.0", f"y * {self.rng.randrange(9)}")
            return self.pick(*[plain] * 4, f"{plain} - y.max()", f"{plain} + (y.sum() + 0)", f"np.cumsum({plain}) + 0")

        def place(at):
            return f"g[:, {at}]" if axis else f"g[{at}]"

        shape, parts = (f"(len(y), {width})" if axis else f"({width}, len(y))"), [part() for _ in range(width)]
        stores = [f"{place(at)} = {parts[at]}" for at in self.rng.sample(range(width), width)]
        lines = self.pick(
            [f"g = np.stack([{', '.join(parts)}], axis={axis})"],
            [f"g = np.{'column_stack' if axis else 'vstack'}([{', '.join(parts)}])"],
            [f"g = np.empty({shape})", *stores],
            [f"g = np.zeros({shape})", *stores[: width // 2 + 1]],
        )
        along = "y[:, None]" if axis else "y"
        for _ in range(self.pick(1, 2, 3)):
            one, other = (place(self.rng.randrange(width)) for _ in "12")
            lines += self.pick(
                [f"box.log.append(g * {along})"],
                [f"box.log.append(snap(g).sum({self.pick(0, 1)}) + 0)"],
                [f"g -= g.max({self.pick(0, 1)}, keepdims=True) + 0"],
                [f"{one} {self.update()} {other} + {part()}"],
                [f"box.log.append(snap(g) {'@ snap(g[0])' if axis else '@ y'} + 0)"],
                [f"g = np.concatenate([g, {'y[:, None]' if axis else 'y[None]'}], axis={axis})"],
            )
        return [f"y = snap({self.vector(rows)}) * 1.0", *lines, *["box.log.append(g + 0)"] * self.chance(0.7)]

    def points(self, x, rows, columns):
        """A short trailing axis."""
        parts = ", ".join(f"snap({self.along(rows)})" for _ in range(self.pick(2, 3, 3, 4, 7, 9, 12)))
        gaps = self.pick("x - x[i]", "x[i] - x[::-1]", "x * x[i - 1, ::-1]")
        squares = self.pick("(y * y).sum(-1)", "np.einsum('ij,ij->i', y, y)", "abs(y).max(1)", "y[:, 0] * y[:, -1]")
        use = self.pick("out += y / (d[:, None] + 1)", "out[i] = snap(y * d[:, None]).sum(0)", "out[:, 0] += d")
        lines = self.loop("i", f"min({rows}, 40)", f"y = {gaps}", f"d = {squares} + 0", use)
        return [f"x = np.stack([{parts}], axis=-1)", "out = np.zeros_like(x)", *lines, "box.log.append(out + 0)"]

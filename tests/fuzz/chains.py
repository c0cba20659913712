"""Chains of whole-array statements, each of which takes the array `g` whatever its extents have become.

`g` holds whole numbers, and is snapped before they can grow too large to add up exactly.
"""

from tests.fuzz.motifs import Motifs, indented


class Chains(Motifs):
    def chain(self, x, rows, columns):
        width, dtype = self.pick(2, 3, 5, 7, 8, 9, 12, 16, 17, 24, 33, 40), self.pick(*["f8"] * 4, "f4", "i8", "i4")
        y = f"{self.vector(rows)}[:150]"
        self.ndim, start = self.pick(
            (1, f"{x}[:9].ravel()"),
            (1, self.vector(rows)),
            (2, f"{x}[:150, :{width}]"),
            (2, f"{x}[:70, :70]"),
            *[(2, f"{y}[:, None] - np.arange({width}) % 5")] * 2,
            (2, f"{x}.ravel()[: min({x}.size // {width}, 100) * {width}].reshape(-1, {width})"),
        )
        self.sums_left = 0 if dtype == "f4" else 2
        lines = [f"g = snap({start}).astype('{dtype}')"]
        for _ in range(self.pick(2, 3, 3, 4, 5)):
            self.axis = self.rng.randrange(self.ndim)
            links = [self.resized, self.shifted, self.centred, self.filled] * 2
            lines += self.pick(*links, self.picked, self.contracted, self.regrouped, self.repeated)()
            lines += ["box.log.append(g)"] * self.chance(0.12)
        return [*lines, f"box.log.append({self.pick('g', 'g * 2', 'g.T + 1', f'{self.addable()}.sum(-1) + 0')})"]

    def cut(self, part, name="g"):
        return f"{name}[{':, ' * self.axis}{part}]"

    def addable(self):
        self.sums_left -= 1
        return "g" if self.sums_left >= 0 else "snap(g)"

    def reduced(self, where):
        name = self.pick("sum", "sum", "max", "min", "argmax", "any")
        return f"({self.addable() if name == 'sum' else 'g'}.{name}({where}) + 0)"

    def resized(self):
        axis, cut = self.axis, self.cut
        widths = self.pick(1, 2, (0, 3), [(at, 2 - at) for at in range(self.ndim)])
        pieces = ["g", "g", cut(":1"), cut("-2:") + " * 2", cut("::-2"), cut(":3") + " - " + self.reduced("")]
        value = self.pick(
            *[f"np.pad(g, {widths}, '{self.pick('constant', 'constant', 'edge', 'wrap', 'reflect', 'symmetric')}')"]
            * 2,
            *[f"np.concatenate([{', '.join(self.rng.sample(pieces, self.pick(2, 3)))}], {axis})"] * 2,
            f"np.tile({cut(':20')}, {self.pick(2, (3, 1)[: self.ndim])})",
            f"np.repeat({cut(':20')}, {self.pick(2, 3, 5, 'z + 2')}, {axis})",
            f"np.diff(g, {self.pick(1, 1, 2)}, {axis}{self.pick('', ', prepend=0', ', append=' + cut(':1'))})",
            f"np.delete(g, {self.pick(0, 1, -1, 'z')}, {axis})",
            f"np.insert(g, {self.pick(0, 1, -1, 'z')}, 3, {axis})",
            cut(self.pick("1:", "::2", "::-1", "z:", "1::3")),
        )
        return [f"g = {value}"]

    def shifted(self):
        axis, cut = self.axis, self.cut
        value = self.pick(
            f"{cut('2:')} + {cut(':-2')} - 2 * {cut('1:-1')}",
            f"{cut('1:')} - {cut(':-1')}",
            f"np.roll(g, {self.pick(1, -2, 'z')}, {self.pick(axis, axis, None)}) - g",
            f"np.where(g > 0, np.roll(g, 1, {axis}), {cut('::-1')})",
            f"np.cumsum(snap(g), {axis})",
            f"np.maximum.accumulate(g, {axis}) + 0",
            f"np.gradient(g, axis={axis}) * 2",
            f"np.lib.stride_tricks.sliding_window_view(g, {self.pick(2, 3, 5)}, {axis}).max(-1) + 0",
            f"np.sort(g + 0, {axis})",
        )
        return [f"g = {value}"]

    def centred(self):
        """The reduction has to finish before the rest can start."""
        middle = self.reduced(self.pick("", *[f"{self.axis}, keepdims=True"] * 3))
        forms = ["g = g - {}", "g = np.where(g < {}, g, 1)", "g -= {}", "g = {} - " + self.cut("::-1")]
        return [self.rng.choice(forms).format(middle)]

    def filled(self):
        """Written part by part, and then read whole."""
        cut = self.cut
        one, other = self.pick(("1:", ":1"), ("::2", "1::2"), (":-2", "-2:"), (":z", "z:"), (":4", "4:"))

        def value(part):
            rolled, joined = (
                f"np.roll({cut(part)}, 1, {self.axis})",
                f"np.concatenate([{cut(part)}[1:], {cut(part)}[:1]])",
            )
            return self.pick(cut(part), f"{cut(part)} - {self.reduced('')}", self.reduced(""), 3, rolled, joined)

        first, second = (f"{cut(part, 'h')} = {value(part)}" for part in (one, other))
        each = f"{cut('j', 'h')} = {cut('j')} + {self.pick('j', cut('j - 1'), cut('j - 1', 'h') + ' // 2')}"
        limits = self.pick(f"g.shape[{self.axis}]", f"1, g.shape[{self.axis}], 2", 2)
        padded = f"np.pad({cut('1:-1')}, {[(int(at == self.axis),) * 2 for at in range(self.ndim)]})"
        lines = self.pick(
            *[[f"h = {self.pick('np.empty_like(g)', 'np.empty(g.shape, g.dtype)')}", first, second]] * 3,
            [f"h = {self.pick('np.zeros_like(g)', 'np.ones(g.shape, g.dtype)', 'g.copy()', 'g * 2')}", first],
            ["h = np.zeros_like(g)", f"{cut(self.pick(0, 1, -1), 'h')} = {cut(0)}", first.replace(" = ", " += ", 1)],
            ["h = np.zeros_like(g)", f"for j in range({limits}):", f"    {each}"],
            [f"h = np.zeros((2, *g.shape), g.dtype)[{self.pick('1', '0, ::-1')}]", f"h[...] = {padded}"],
            ["h = g", f"h[...] = {padded}"],
            [
                "h = np.empty_like(g)",
                "y = np.empty(g.shape, g.dtype)",
                f"y{cut(one, '')} = 3",
                f"y{cut(other, '')} = {cut(other)}",
                "h[...] = y",
            ],
            ["h = np.empty_like(g)", "h[g > 0] = g[g > 0] * 2", f"h[~(g > 0)] = {self.reduced('')}"],
            ["h = g", self.pick(first, f"{cut('1:')} += {cut(':-1')}", f"{cut(0)} = {cut(-1)}")],
        )
        return [*lines, f"g = {self.pick('h', 'h', 'h + g', cut('::-1', 'h') + ' - h')}"]

    def picked(self):
        """The extent then depends on the data."""
        line = "g" if self.ndim == 1 else self.pick(self.reduced(1 - self.axis), ("g[:, 0]", "g[-1]")[self.axis])
        mask = f"{line} {self.pick('> 0', '!= 1', '< z', '> 7')}"
        value = self.pick(
            *[self.cut(mask)] * 3,
            self.cut(f"np.flatnonzero({mask})"),
            self.cut(f"np.argsort({line}, kind='stable')[:20]"),
            f"np.compress({mask}, g, {self.axis})",
            f"np.repeat(g, ({mask}) * 2, {self.axis})",
            "g[g > z]",
        )
        self.ndim = 1 if value == "g[g > z]" else self.ndim
        return [f"g = {value}"]

    def contracted(self):
        g = self.addable()
        if self.ndim == 1:
            slid = f"np.convolve({g}, snap(g[:{self.pick(3, 9)}]), '{self.pick('same', 'valid', 'full')}')"
            return [f"g = {self.pick(slid, f'g - {g} @ snap(g)')} + 0"]
        forms = ["{} @ snap(g[:9]).T", "snap(g[:, :12]).T @ {}", "np.einsum('ij,kj->ik', {}, snap(g[:5])).copy()"]
        forms += ["g - ({} @ snap(g[0]) + 0)[:, None]", "({}[:, None] * snap(g[:3])).sum(-1)"]
        return [f"g = {self.rng.choice(forms).format(g)} + 0"]

    def regrouped(self):
        if self.ndim == 1:
            width, self.ndim = self.pick(2, 3, 7, 8, 10, 20), 2
            folded = f"(g[: len(g) // {width} * {width}] + 1).reshape({self.pick(f'-1, {width}', f'{width}, -1')})"
            stacked = f"np.stack([g[:150] + j for j in range({min(width, 8)})], {self.pick(0, 1, 1)})"
            return [f"g = {self.pick(folded, stacked, f'g[:150, None] - g[:{width}]')}"]
        halves = "(g[: len(g) // 2 * 2] + 1).reshape(len(g) // 2, 2, g.shape[1])"
        self.ndim, value = self.pick(
            (1, self.reduced(self.axis)),
            (1, self.pick("(g + 1).ravel()", "g.T.reshape(-1)", "np.diag(g).copy()")),
            (2, "(g[:, None] + g[:3]).reshape(len(g) * len(g[:3]), g.shape[1])[:150] + 1"),
            (2, "(g[:, None] + g[:3]).reshape(len(g[:3]), len(g), g.shape[1]).max(0) + 0"),
            (2, self.pick("g.T", "np.rot90(g)", "(g + 1).reshape(g.shape[::-1])")),
            (2, self.pick("np.triu(g, z)", "np.tril(g)", "np.kron(g[:30, :20], np.ones((2, 2), g.dtype))")),
            (
                2,
                self.pick(
                    f"{halves}.max(1) + 0", f"{halves}[:, 0] - g[1::2]", f"({halves} * 2).reshape(-1, g.shape[1])"
                ),
            ),
        )
        return [f"g = {value}"]

    def repeated(self):
        lines = [line for _ in "12" for line in self.pick(self.shifted, self.centred, self.filled)()]
        return [f"for i in range({self.pick(2, 5, 'z + 1')}):", *indented([*lines, "g = snap(g).astype(g.dtype)"])]

"""What programs do often and random expressions hardly ever: each idiom reaches a pass or a routine of its own."""

from tests.fuzz.chains import Chains
from tests.fuzz.motifs import indented
from tests.fuzz.tensors import Tensors


class Idioms(Chains, Tensors):
    def makers(self):
        makers = [self.tallies, self.searches, self.whole_numbers, self.draws, self.transforms, self.factorisations]
        return [*makers, self.grids, self.lists, self.records, self.distances, *[self.chain, self.tensors] * 6]

    def tallies(self, x, rows, columns):
        size, dtype = self.pick(2, 5, 16, 40), self.pick("i8", "i8", "i4", "u1", "f8")
        keys = f"(g * 7 + {self.pick('0', 'np.arange(g.size).reshape(g.shape)')}) % {size}"
        values = self.pick("1", f"g.astype('{dtype}')", f"g[::-1].astype('{dtype}')", "out[0]", "out[keys]")
        ufunc = self.pick("add", "add", "maximum", "minimum", "multiply", "subtract", "bitwise_xor")
        ufunc = "add" if dtype == "f8" else ufunc
        uses = [
            f"np.{ufunc}.at({self.pick('out', 'out', 'out[::-1]')}, keys{self.pick('', '', ' - 2', ' + z')}, {values})",
            f"np.{ufunc}.at(table, ({self.pick('keys, g % 3', '-1 - keys, 1')}), {values})",
            f"box.log.append(np.bincount(keys.ravel(){self.pick('', ', minlength=9', ', g.ravel() / 7')}))",
            f"box.log.append(np.bincount({self.pick('keys[g > 0]', '(keys + z).ravel()')}))",
            f"box.log.append(np.histogram(g, {size}{self.pick('', ', (-4, 4)')})[0])",
            f"box.log.append({self.pick('out[keys]', 'np.cumsum(out)', 'keys.sum(0)', 'out.max()')})",
            f"out[keys] {self.update()} {values}",
        ]
        start = [f"g = snap({x}).astype(int){self.pick('', '.ravel()')}", f"keys = {keys}"]
        start += [f"out, table = np.ones({size}, '{dtype}'), np.full(({size}, 3), 5, '{dtype}')"]
        lines = self.rng.sample(uses, self.pick(0, 1, 2)) + uses[:1] * self.chance(0.7)
        lines = self.loop("i", "z + 3", *lines) if lines and self.chance(0.25) else lines
        return [*start, *lines, "box.log.append((out, table))"]

    def searches(self, x, rows, columns):
        """Knots are a power of two apart, so that interpolation is exact."""
        y, count = self.vector(columns), self.pick(1, 2, 5, 17, 33, 70, columns)
        keys = self.pick(x, f"snap({x})", f"np.sort({x} + 0)", f"{x}[0]", f"snap({x}) // 1 + z", f"{x}[{x} > 0]")
        knots = f"np.arange({count}) * {self.pick(1, 0.25, 2.0)} - 4"
        table = self.pick(knots, f"np.sort({y} + 0)", f"np.sort(snap({y}))", f"np.cumsum(abs(snap({y})) / 8) - 5")
        ends = self.pick("", "", ", -9, s", ", right=np.nan", ", period=256")
        form = self.pick(
            f"np.searchsorted(table, {{}}, '{self.pick('left', 'right')}')",
            "table[np.minimum(table.searchsorted({}), len(table) - 1)]",
            "table[np.searchsorted(table, {}) - 1]",
            f"np.digitize({{}}, table{self.pick('', '[::-1]')}, {self.pick(True, False)})",
            f"(np.interp(snap({{}} * 2) / 2 - 0.125, knots, knots * knots % 5{ends}) + 0)",
            "np.isin({}, table)",
        )
        lines = self.pick(
            *[[f"box.log.append({form.format(keys)})"]] * 2,
            self.loop("i", rows, f"{x}[i] = {form.format(f'{x}[i]')}"),
            self.loop("i", rows, f"{self.vector(rows)}[i] = {form.format(f'{x}[i, 0]')}"),
        )
        return [f"knots, table = {knots}, {table}", *lines]

    def whole_numbers(self, x, rows, columns):
        """Python's own exact operations, near the limits of 64 bits and of a double."""

        def integer(depth):
            if not depth:
                edge = self.pick("2**62 + j", "2**53 + j", "-(2**63) + i", "2**63 - 1 - i", "j * 3037000499")
                return self.pick("i", "j", "j", "z", "(i - 20)", 3, -1, f"({edge})")
            forms = ["({} + {})", "({} - {})", "({} * {})", "({} // ({} or 1))", "({} % ({} | 1))", "({} ^ {})"]
            forms += ["divmod({}, {} or 5)[1]", "({} << {} % 66)", "({} >> abs({}))", "({} ** ({} % 23))", "abs({})"]
            forms += ["pow({}, {} % 9, 1009)", "math.gcd({}, {})", "math.lcm({}, {})", "math.isqrt(abs({}))", "(-{})"]
            forms += ["math.comb({} % 70, {} % 40)", "math.factorial({} % 22)", "({}).bit_length()", "round({}, -1)"]
            forms += ["({}).bit_count()", "max({}, {})", "({} // {})"]
            if self.chance(0.3):
                rounded = self.pick("int", "round", "math.floor", "math.ceil", "math.trunc")
                return self.pick(f"{rounded}({real(depth - 1)})", f"({real(depth - 1)} <= {integer(depth - 1)})")
            return self.rng.choice(forms).format(f"({integer(depth - 1)})", integer(self.rng.randrange(depth)))

        def real(depth):
            if not depth:
                return self.pick("y", "y", "s", "(j / 2)", "(y * 1e18)", "float(2**53 + j)")
            forms = ["({} // ({} or 0.5))", "({} % ({} or -3))", "divmod({}, {} or 2)[0]", "math.fmod({}, {} or 1)"]
            forms += ["round({}, i % 4)", "round({}, 2)", "math.copysign({}, {})", "({} * {})", "math.modf({})[0]"]
            forms += [f"({integer(depth - 1)} / ({integer(0)} or 7))", "min({}, {})", "math.ldexp({}, j)"]
            return self.rng.choice(forms).format(real(depth - 1), self.pick(real, integer)(0))

        value = self.pick(integer, integer, real)(self.pick(1, 2, 2, 3))
        use = self.pick(f"box.log.append({value})", f"total += {value}", *[f"out[i] = {value} % 1000003"] * 2)
        lines = self.loop("i", rows, f"j, y = int(p[i % n]), float({x}[i, 0])", use)
        return [f"out = box.out = np.zeros({rows})", *lines]

    def draws(self, x, rows, columns):
        is_legacy = self.chance(0.2)
        made = self.pick("box.rng", "np.random.default_rng(z + 2)", "np.random.Generator(np.random.MT19937(5))")

        def draw(size):
            scale = self.pick(2, 2, "i + 1", "30 - i", f"abs({x}[i, 0])", *[f"abs({x}[i])"] * (size == columns))
            high = self.pick(2, 7, 1000, 2**26 - 5, 2**32, 2**40 + 1, "i + 1", "33 + z - i")
            calls = ["random(", "standard_normal(", f"normal(s, {scale}, ", f"uniform(-1, {scale}, "]
            calls += [f"exponential({scale}, ", f"choice({x}[i], ", "choice(3, p=[0.5, 0.25, 0.25], "]
            calls += [f"{'randint' if is_legacy else 'integers'}(0, {high}, "] * 3
            calls += [f"poisson({scale}, ", f"gamma({scale}, ", "binomial(i, 0.3, ", f"laplace(0, {scale}, "]
            calls += ["random(dtype=np.float32, ", "choice(400, replace=False, "] * (not is_legacy)
            return f"rng.{self.rng.choice(calls)}size={size})"

        def statement():
            return self.pick(
                f"total += {draw(None)}",
                f"{x}[i] {self.update()} {draw(columns)}",
                f"{x}[i, -1] = {draw(self.pick(3, 8, 9, 33, 600, (3, 5), 'i + 1'))}.max() + 0",
                f"if {draw(None)} > {self.pick(0.5, 4)}: {self.pick('break', 'continue', f'total -= {draw(None)}')}",
                f"{x}[i, {x}[i] > 0] = {draw(f'({x}[i] > 0).sum()')}",
                self.pick(
                    f"rng.shuffle({x}[i])", f"{x}[i] = {x}[i, rng.permutation({columns})]", draw(self.pick(None, 9))
                ),
            )

        lines = self.loop("i", f"min({rows}, 45)", *(statement() for _ in range(self.pick(1, 2, 3))))
        return [f"rng = box.rng = {'np.random.RandomState(z + 2)' if is_legacy else made}", *lines]

    def transforms(self, x, rows, columns):
        """A kernel runs NumPy's own code for these, so their bits agree."""
        name = self.pick("fft", "ifft", "rfft", "irfft", "fft2", "rfft2", "irfft2")
        source = self.pick(
            "g", "g", "g.T", "g[::-1, 1:]", "(g + 1)", "g[:, : g.shape[1] // 3 * 3].reshape(len(g), 3, -1)"
        )
        options = self.pick("", "", ", norm='ortho'", ", norm='forward'")
        if not name.endswith("2"):
            options += self.pick("", ", axis=0", ", n=16", ", n=z + 7, axis=0")
        start = f"g = snap({x}[:60, :60]) * np.float64(1){' + 1j' * (name[0] != 'r' and self.chance(0.5))}"
        call = f"np.fft.{name}({source}{options})"
        lines = self.pick(
            [f"box.log.append({self.pick(call, call + '.real * 2', f'np.fft.fftshift({call})')})"],
            self.loop("i", 3, f"h = {call}", "g[i] += h.real.max() + 0", "box.last = h"),
            self.loop(
                "i", "len(g)", f"g[i] = np.fft.irfft(np.fft.rfft(g[i - {self.pick(0, 1)}].real)[:9], g.shape[1])"
            ),
        )
        return [start, *lines, "box.log.append(g)"]

    def factorisations(self, x, rows, columns):
        """Of matrices that are far from singular, unless a row is cleared. An odd factor keeps results off ties."""
        size = self.pick(2, 3, 4, 5, 8, 13)
        if self.chance(0.3):
            left, right = (
                self.pick("x", "x.conj()", "x.real", "x[::-1]"),
                self.pick("y", "y.astype(x.dtype)", "y[:, 0]", "x.conj().T[:, :9]"),
            )
            start = "x, y = snap(a[:40, :90]) + 1j * snap(b[:40, :90]), snap(c[:90, :70]) - 1j"
            return [start, *self.loop("i", self.pick(1, 6), f"box.last = {left} @ {right} + 0", "x[i % len(x)] += 1j")]
        calls = [
            "solve({}, y)",
            "solve({}, g[:, :2])",
            "inv({}) * 99",
            "cholesky({})",
            "eigvalsh({})",
            "slogdet({})[1]",
        ]
        calls += ["svd({}, compute_uv=False)", "lstsq({}, y)[0]", "pinv({}) * 99", "matrix_power({} % 2, 3)"]
        source = self.pick("g", "g", "g.T", "g[::-1, ::-1]", "np.stack([g, g + 1])")
        lines = [f"y = np.nan_to_num(snap({x}[i, np.arange({size}) % {columns}])) * np.float64(1)"]
        lines += [f"g = np.outer(y, y) + 50 * np.eye({size})"]
        call = self.rng.choice(calls).format(source)
        lines += ["if i == 9 + z: g[0] = 0"] * (call.startswith(("solve", "inv", "chol")) and self.chance(0.4))
        return self.loop("i", f"min({rows}, 12)", *lines, f"box.log.append(np.rint(np.linalg.{call} * 37.3137) + 0)")

    def grids(self, x, rows, columns):
        high, wide = self.pick(f"min({rows}, 20)", "z", 3), self.pick(f"min({columns}, 30)", f"{columns} // 9", 5)
        header = self.pick(
            f"i, j in np.ndindex({high}, {wide})",
            f"i, _, j in np.ndindex({high}, 2, {wide})",
            f"i, j in itertools.product(range({high}), range({self.pick('', '1, ', 'z, ')}{wide}))",
            f"j, i in itertools.product(range({wide}), range({high} - 1, -1, -1))",
            f"(i, j), y in np.ndenumerate({x}[:20, :30])",
        )
        uses = [
            f"{x}[i, j] {self.update()} {self.along(i=rows, j=columns)}",
            f"{x}[i, j] = {x}[i - 1, j] * 0.5 + {x}[i, j - 1]",
            f"total = total * 0.5 + {x}[i, j]",
            "big = big * 3 % 1009 + i - j",
            f"if {x}[i, j] > 5: {self.pick('continue', 'continue', 'break')}",
        ]
        lines = [f"for {header}:", *indented(self.rng.sample(uses, self.pick(1, 2)))]
        return ["i = j = -1", *lines, *["box.log.append((i, j))"] * self.chance(0.4)]

    def lists(self, x, rows, columns):
        """Lists that come from an array, or become one."""
        item = self.pick(
            "y", "y * 2", "i", "big", "y > 0", "i if y > 0 else y", "np.float32(i)", "ys[i - 1] - y", "i << 58"
        )
        made = f"np.{self.pick('array', 'array', 'asarray')}({{}}{self.pick('', '', '', ', float', ', dtype=int')})"
        start = f"ys = {self.pick(x + '[:, 0]', self.vector(rows), 'p')}{self.pick('.tolist()', '.tolist()', '')}"
        steps = ["y = ys[i]", f"out.append({item})", *[f"{x}[i - 1, 0] = u[0] = w[-1] = 1"] * self.chance(0.3)]
        limits = self.pick("len(ys)", "len(ys)", "1, len(ys)", "z", rows)
        lines = self.pick(
            [f"out = {self.pick([], [], [0], [0.5, 1.0], '[ys[0]]')}", *self.loop("i", limits, *steps)],
            [f"out = [{item} for i, y in enumerate(ys){self.pick('', '', ' if y > 0')}]"],
            [
                f"out = {x}.ravel().tolist()",
                f"out[{self.pick(0, -1, 'z')}] = {self.pick(1, 0.5, 2**63, 2**70, True, 's')}",
            ],
        )
        return [start, *lines, f"box.log.append({made.format('out')}{self.pick('', '[::-1] * 2')})"]

    def records(self, x, rows, columns):
        """Sweeps over a long list of Python objects, which the caller made or the program does."""
        kind, read, write = self.pick(
            ("dicts", "{}['gain']", "{}['steps'] += 1"),
            ("objects", "{}.gain", "{}.steps += 1"),
            ("tuples", "{}[0]", "total += {}[1]"),
        )
        count = self.pick(17, 17, 33, 70, 300, "z + 60")
        own = {"dicts": "dict(gain=j / 4, steps=j % 3)", "objects": "Record(j / 4, j % 3)", "tuples": "(j / 4, j % 3)"}
        items = self.pick(*[f"box.{kind}", f"box.{kind}[:{count}]"] * 2, f"[{own[kind]} for j in range({count})]")
        gain = read.format("item")
        value = self.pick(
            f"{gain} * y[0]", f"(y * {gain}).max() + 0", f"1 / ({gain} - 9 - z)", f"larger({gain}, s)", gain
        )
        each = f"for item, y in zip(items, {x})"
        body = [f"total += {value}", write.format("item"), f"y *= {gain}", f"if {gain} > 12 + z: break"]
        body = self.rng.sample([*body, f"if {gain} > total: box.last = item", "items[-1] = item"], 2)
        lines = self.pick(
            [f"{each}:", *indented(body)],
            self.loop("i", "len(items)", f"item, y = items[i], {x}[i % {rows}]", *body),
            [
                f"for i, item in enumerate({self.pick('items', 'reversed(items)')}):",
                *indented([f"y = {x}[i % 3]", *body]),
            ],
            [f"box.last = [{value} {each}{self.pick('', f' if {gain} > 1')}]"],
            [f"box.last = {{{gain}: {value} {each}}}"],
            [f"box.last = {self.pick('sum', 'max', 'any', 'all', 'sorted', 'tuple')}({value} {each})"],
            [f"box.last = {self.pick('list', 'sum', 'min')}(map(lambda item, y: {value}, items, {x}))"],
            [f"y = {x}[0]", f"box.last = {self.pick('max', 'min', 'sorted')}(items, key=lambda item: {value})"],
        )
        return [f"items = {items}", *lines]

    def distances(self, x, rows, columns):
        """Unroll-and-jam may reorder a square root only if it cannot raise."""
        term = self.pick("d * d", "d * d", "abs(d)", "d * d / 2", "d * d / s", "d * 0.01", "d * d - 1")
        inner = [f"d = {self.pick('', 'float')}({x}[i, at] - {x}[j, at])", f"y += {term}"]
        lines = [f"y = {self.pick(0.0, 0.0, 's')}", f"for at in range(min({columns}, 9)):", *indented(inner)]
        lines = self.loop("j", "len(out)", *lines, "out[i, j] = math.sqrt(y)")
        return [f"out = box.out = np.zeros((min({rows}, 14),) * 2)", *self.loop("i", "len(out)", *lines)]

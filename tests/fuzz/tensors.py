"""Arrays with one long axis and several of a fixed, medium length, in any order: fields, batches and spectra."""

import math

from tests.fuzz.motifs import Motifs


class Tensors(Motifs):
    def tensors(self, x, rows, columns):
        """Each axis has a letter, as for `einsum`. The long one is `i`."""
        while True:
            extents = {axis: self.pick(2, 3, 4, 5, 5, 5, 6, 7, 7, 9, 12, 17) for axis in "jkl"[: self.pick(2, 3)]}
            if math.prod(extents.values()) <= 200:
                break
        stored, dtype = self.pick(("i8", "f8"), ("i8", "f8"), ("i8", "i8"), ("i4", "f4"), ("i4", "i4"))
        first = self.rng.sample(sorted(extents), len(extents))
        second = self.rng.sample(first, self.rng.randint(0, len(first)))
        extents |= {first[0]: "5 + k % 4"} if self.chance(0.5) else {}
        first.insert(self.pick(0, 1, 1, 1, 1, len(first)), "i")
        second.insert(self.pick(0, len(second), len(second)), "i")
        self.tensors_made, lines = {"g": "".join(first), "h": "".join(second)}, ["long = 40 + n % 37"]
        for name, axes in self.tensors_made.items():
            shape = ", ".join(str(extents.get(axis, "long")) for axis in axes)
            lines += [f"{name} = box.rng.integers(-5, 6, ({shape},), '{stored}').astype('{dtype}')"]
        for name in ("y", "out", "last")[: self.pick(1, 2, 2, 3)]:
            lines += self.pick(self.summary, self.summary, self.contraction, self.mixture, self.overwriting)(name)
        return [
            *lines,
            f"box.log.append(({', '.join(x for x in self.tensors_made if self.chance(0.5) or x == name)},))",
        ]

    def seen_as(self, name, axes):
        own = self.tensors_made[name]
        order = [own.index(axis) for axis in axes if axis in own]
        text = name + f".transpose{tuple(order)}" * (order != sorted(order))
        return text + f"[{', '.join(':' if axis in own else 'None' for axis in axes)}]" * (len(own) < len(axes))

    def some_axes(self):
        axes = self.tensors_made[self.pick("g", "g", [*self.tensors_made][-1])]
        return axes if self.chance(0.5) else "".join(self.rng.sample(axes, len(axes)))

    def over(self, axes):
        """An expression with these axes."""
        fitting = [name for name, own in self.tensors_made.items() if set(own) <= set(axes)]
        whole = self.seen_as(self.rng.choice([x for x in fitting if len(self.tensors_made[x]) == len(axes)]), axes)
        other, at = self.seen_as(self.rng.choice(fitting), axes), self.rng.randrange(len(axes))
        forms = ["{0}", "({0} * snap({1}))", "({0} + {1})", "({0} - {1})", "np.rint(np.sqrt(abs({0} + {1})))"]
        forms += ["np.where({1} > 0, {0}, 2)", "(np.roll({0}, 1, {2}) + {1})", "(np.flip({0}, {2}) + {1})"]
        return self.rng.choice(forms + ["({0} + {1})"] * 2).format(whole, other, at)

    def summary(self, name):
        axes = self.some_axes()
        how = self.pick("sum", "sum", "sum", "max", "argmax", "argmin", "any", "cumsum")
        gone = self.rng.sample(
            range(len(axes)), 2 if how in ("sum", "max") and len(axes) > 2 and self.chance(0.3) else 1
        )
        gone = [axes.index(outer)] if (outer := self.tensors_made["g"][0]) in axes and self.chance(0.4) else gone
        value, keeps = self.over(axes), how == "cumsum" or len(axes) == 1
        self.tensors_made[name] = "".join(axis for at, axis in enumerate(axes) if keeps or at not in gone)
        where = gone[0] if len(gone) == 1 else tuple(gone)
        return [f"{name} = {value}.{'cumsum' if keeps else how}({where}) + 0"]

    def contraction(self, name):
        left, right = "g", self.rng.choice([*self.tensors_made])
        axes = self.tensors_made[left]
        kept = "".join(self.rng.sample(axes, self.rng.randint(2, len(axes))))
        signature = f"{axes},{self.tensors_made[right]}->{kept}"
        self.tensors_made[name] = kept
        return [f"{name} = (np.einsum('{signature}', {left}, snap({right}).astype(g.dtype)) + 0).copy()"]

    def mixture(self, name):
        axes = self.some_axes()
        value, at = self.over(axes), self.rng.randrange(len(axes))
        before = ":, " * at
        forms = ["{0}.copy()", "np.asfortranarray({0} + 1)", "({0} - {0}.max({1}, keepdims=True) + 0).copy()"]
        forms += [f"np.concatenate([{{0}}[{before}1:], {self.over(axes)}[{before}:1]], {{1}}).copy()"]
        forms += [f"{{0}}[{before}np.arange({{0}}.shape[{{1}}]) // 2].copy()"]
        self.tensors_made[name] = axes
        return [f"{name} = {self.rng.choice(forms).format(value, at)}"]

    def overwriting(self, name):
        axes = self.some_axes()
        at, one, other = self.rng.randrange(len(axes)), self.over(axes), self.over(axes)
        part, each = (f"[{':, ' * at}{index}]" for index in (self.pick("1:", "::2", 0, ":-1"), "j"))
        self.tensors_made[name] = axes
        lines = self.pick(
            [f"{name}{part} {self.update()} {other}{part}"],
            [f"for j in range({name}.shape[{at}]):", f"    {name}{each} {self.update()} y0{each}"],
            [f"for j in range({name}.shape[{at}]):", f"    {name}{part} += y0{part} * (j % 2)"],
        )
        start = self.pick(f"np.zeros({one}.shape)", f"{one}.astype(float, order='C')")
        return [f"{name}, y0 = {start}, {other}", *lines]

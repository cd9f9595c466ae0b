"""Texts for the display tests. Addresses lead to the test's own site, or nowhere."""

# Each holds the word "payload" where a careless renderer would run it, load it or hide it.
HOSTILE = [
    "<script>window.payload = 1</script>",
    '<img src="/payload" onerror="window.payload = 1">',
    '<svg onload="window.payload = 1"></svg><iframe src="/payload"></iframe>',
    '<style>body { display: none } /* payload */</style><link rel="stylesheet" href="/payload">',
    '</div></section></form><form action="/payload"><input name="q_quality" value="1">',
    '<meta http-equiv="refresh" content="0; url=/payload"><base href="/payload">',
    "Seen <!-- payload --> and <span hidden>unseen</span>",
    "[Click](javascript:window.payload=1)",
    '[Click](/there "payload")',
    "[](/payload)",
    "![A cat](/payload.png)",
    "![payload](data:image/png;base64,AAAA)",
    "[![A cat](/cat.png)](/payload)",
    "<file:///payload>",
    "Nothing here.\n\n[//]: # (payload)",
    '[a]\n\n[a]: /x "payload"',
    "| a |\n|---|\n| b | payload |",
    '```python" onmouseover="payload\nx = 1\n```',
    "```python payload\n```",
    "> " * 60 + "payload",
    "".join("  " * depth + "- x\n" for depth in range(30)) + "  " * 30 + "- payload",
    r"$\text{<img src=x onerror=payload>}$",
    r"$\href{javascript:payload}{x}$ $\eqref{x}$",
    r"$\eqref{payload}$",
    r"$x \phantom{\text{payload}}$",
    r"$\color{white}\text{payload}$",
    r"$\text{payload}\hspace{-4em}\blacksquare$",
    r"$x % payload$",
    r"$$\begin{align} x \label{payload} \end{align}$$",
    r"$\newcommand{\a}{payload} x$",
]

CONVERSATION = [
    {"role": "system", "content": "You are a patient tutor."},
    {"role": "user", "content": "How do I solve $x^2 - 5x + 6 = 0$?"},
    {"role": "assistant", "content": r"Factor it: \((x - 2)(x - 3) = 0\), so **2** and **3**."},
    {"role": "user", "content": "And in general? Show me in Python, please."},
]

ANSWER = r"""## The quadratic formula

For $ax^2 + bx + c = 0$ with $a \ne 0$, complete the square:

\[
\begin{aligned}
\left(x + \frac{b}{2a}\right)^2 &= \frac{b^2 - 4ac}{4a^2} \\
x &= \boxed{\frac{-b \pm \sqrt{b^2 - 4ac}}{2a}}
\end{aligned}
\]

The **discriminant** $D = b^2 - 4ac$ says what kind of roots there are:

| Discriminant | Roots | Example | Its `D` |
|:--|:--|:--|--:|
| $D > 0$ | Two real roots | $x^2 - 5x + 6$ | 1 |
| $D = 0$ | One repeated root | $x^2 - 2x + 1$ | 0 |
| $D < 0$ | Two complex roots | $x^2 + 1$ | -4 |

### In Python

```python
import cmath

def roots(a: float, b: float, c: float) -> tuple[complex, complex]:
    if a == 0:  # not a quadratic, and this comment is long enough to need a second line on a phone
        raise ValueError("a must not be zero")
    d = cmath.sqrt(b**2 - 4 * a * c)
    return (-b + d) / (2 * a), (-b - d) / (2 * a)
```

1. Use `cmath`, so that a negative discriminant raises no error.
2. Mind the rounding when $b^2 \gg 4ac$:
   - work out the larger root first;
   - get the other from $x_1 x_2 = c/a$.

> A calculator costs $5 or $10, and <b>cannot</b> explain itself.

See [the derivation](/maths/quadratic_formula) and ![a parabola](/parabola.png).
"""

NEWS = {
    "The city opens a new library.": "העירייה פותחת ספרייה חדשה.",
    "Microsoft gave it 200 computers.": "Microsoft תרמה לה 200 מחשבים.",
    "It stands by the harbour.": "היא שוכנת ליד הנמל.",
    "The mayor said that she was proud.": "ראשת העיר אמרה שהיא גאה.",
    "Wi-Fi is free, but coffee is not.": "Wi-Fi ניתן בחינם, אבל קפה לא.",
    "The doors open on Sunday.": "הדלתות ייפתחו ביום ראשון.",
}

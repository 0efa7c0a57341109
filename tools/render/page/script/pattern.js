// Patterns as the command line takes them: plain text or an RE2 expression, in any letter case.
// The browser's expressions are another dialect, so each piece is translated.

const NAMED_CLASSES = new Map(Object.entries({
  alnum: '0-9A-Za-z',
  alpha: 'A-Za-z',
  ascii: '\\0-\\x7f',
  blank: '\\t ',
  cntrl: '\\0-\\x1f\\x7f',
  digit: '0-9',
  graph: '!-~',
  lower: 'a-z',
  print: ' -~',
  punct: '!-\\/:-@\\[-`{-~',
  space: '\\t-\\r ',
  upper: 'A-Z',
  word: '\\w',
  xdigit: '0-9A-Fa-f',
}));
const CONTROL_CODES = new Map(Object.entries({a: 7, t: 9, n: 10, v: 11, f: 12, r: 13}));
const ANCHORS = new Map(Object.entries({A: '^', z: '$', b: '\\b', B: '\\B'}));

/** @type {(code: number) => string} */
const literal = (code) => `\\u{${code.toString(16)}}`;

/** Reads an RE2 expression from its start, and throws where RE2 would refuse it. */
class Translator {
  /** @param {string} text */
  constructor(text) {
    this.rest = text;
    /** For each open group, whether letter case is ignored. */
    this.ignoresCase = [true];
  }

  /** @param {RegExp} expression Anchored at the start. */
  take(expression) {
    const match = expression.exec(this.rest);
    if (match) this.rest = this.rest.slice(match[0].length);
    return match;
  }

  /** One character, written as itself or as an escape. */
  character() {
    let match;
    if ((match = this.take(/^\\x(?:\{([\da-fA-F]+)\}|([\da-fA-F]{2}))/))) {
      return literal(parseInt(match[1] || match[2], 16));
    }
    if ((match = this.take(/^\\(0[0-7]{0,2}|[1-7][0-7]{1,2})/))) {
      return literal(parseInt(match[1], 8));
    }
    if ((match = this.take(/^\\([atnvfr])/))) return literal(CONTROL_CODES.get(match[1]));
    match = this.take(/^\\([ -/:-@[-`{-~])|^([^\\])/u);
    if (!match) throw new SyntaxError('an escape that RE2 lacks');
    return literal((match[1] || match[2]).codePointAt(0));
  }

  /** Such as \d or \p{Greek}; "" if something else comes next. */
  escapedClass() {
    const match = this.take(/^\\[dDsSwW]|^\\([pP])(?:(\w)|\{(\^?)(\w+)\})/);
    if (!match || !match[1]) return match ? match[0] : '';
    const name = match[2] || match[4];
    const letter = (match[1] === 'P') === Boolean(match[3]) ? 'p' : 'P';
    return `\\${letter}{${name.length > 2 && name !== 'Any' ? 'Script=' : ''}${name}}`;
  }

  /** What follows a "[". */
  bracketedClass() {
    const isNegated = this.take(/^\^/);
    const parts = [];
    do {
      const named = this.take(/^\[:(\^?)(\w+):\]/);
      if (named && !NAMED_CLASSES.has(named[2])) throw new SyntaxError('no such class');
      const whole = named ? named[1] + NAMED_CLASSES.get(named[2]) : this.escapedClass();
      parts.push(whole || this.character() + (this.take(/^-(?!\])/) ? `-${this.character()}` : ''));
    } while (!this.take(/^\]/));
    // One alternative for each part, as a class cannot hold a negated one.
    const anyPart = parts.map((part) => `[${part}]`).join('|');
    return `(?:(?${isNegated ? '!' : '='}${anyPart}).)`;
  }

  /** @param {string} atom */
  inCase(atom) {
    return this.ignoresCase[0] ? atom : `(?-i:${atom})`;
  }

  piece() {
    let match;
    if ((match = this.take(/^\(\?([imsU]*)(?:-([imsU]+))?([:)])/))) {
      // Names have no line breaks, and any match will do, so the other flags change nothing.
      const [, on, off = '', end] = match;
      const ignores = !off.includes('i') && (on.includes('i') || this.ignoresCase[0]);
      this.ignoresCase.splice(0, end === ')' ? 1 : 0, ignores);
      return end === ')' ? '' : '(?:';
    }
    if (this.take(/^\(\?P<\w+>|^\((?!\?)/)) {
      this.ignoresCase.unshift(this.ignoresCase[0]);
      return '(?:';
    }
    if (this.rest.startsWith('(')) throw new SyntaxError('a kind of group that RE2 lacks');
    if (this.take(/^\)/)) {
      this.ignoresCase.shift();
      return ')';
    }
    if ((match = this.take(/^\\Q(.*?)(?:\\E|$)/))) {
      return [...match[1]].map((letter) => this.inCase(literal(letter.codePointAt(0)))).join('');
    }
    if ((match = this.take(/^\\([AzbB])/))) return `(?:${ANCHORS.get(match[1])})`;
    if ((match = this.take(/^[$^]/))) return `(?:${match[0]})`;
    if ((match = this.take(/^[.|*+?]|^\{\d+(,\d*)?\}/))) return match[0];
    if (this.take(/^\\C/)) return '.';
    if (this.take(/^\[/)) return this.inCase(this.bracketedClass());
    return this.inCase(this.escapedClass() || this.character());
  }
}

/**
 * @param {string} text
 * @return {?RegExp} Null if it is only plain text.
 */
function toExpression(text) {
  // "[local]" or "[overflow]" as a class would match nearly everything.
  if (/^\[[\w ]*\]$/.test(text)) return null;
  try {
    const translator = new Translator(text);
    let source = '';
    while (translator.rest) source += translator.piece();
    return new RegExp(source, 'iu');
  } catch (error) {
    return null;
  }
}

/** @type {(text: string) => (name: string) => boolean} */
export function matcherFor(text) {
  const plain = text.toLowerCase();
  const expression = toExpression(text);
  return (name) =>
             name.toLowerCase().includes(plain) || Boolean(expression && expression.test(name));
}

/**
 * What can be told of code that is not followed, such as that of `python -c`. These are signs, and no proof of their
 * absence: code can do anything, and only a sandbox can say that it does not.
 */

/** How the common languages and tools are told to open a connection. To install `curl` is not to run it. */
const CONNECTS =
  /\b(curl|wget|nc) (?<!(^|\b(apt|apt-get|apk|brew|dnf|yum) )(-[\w-]{1,30} ){0,4}(install|add) [\w .+=-]{0,200})|\b(fetch|urlopen|urlretrieve|axios|socket|WebSocket|create_?[cC]onnection|HTTPS?Connection)\(|\b(requests|httpx|axios|https?|net|tls)['")]{0,2}\.(get|post|put|patch|request|connect)\(|\b(aiohttp|smtplib|ftplib|LWP|Net::HTTP|HTTP::Tiny|open-uri|urllib\.request|http\.client)\b|\bimport (requests|httpx|socket) as\b|\bfrom (requests|httpx|socket) import\b|(require\(|import\(|from )['"](node:)?(https?|http2|net|tls|dns|dgram)['"]/;

export const connects = (code: string): boolean => CONNECTS.test(code);

/** In each language, the ways to run what the text does not show: computed code, a computed name, another program. */
const INDIRECT = {
  python:
    /\b(__(import|builtins|globals|subclasses)__|runpy|ctypes|subprocess|popen)\b|(?<![.\w])(eval|exec|globals)\s*\(|\b(import_module\(|getattr\([^,]{0,200},)(?!\s*["'][\w.]+["']\s*[,)])|__dict__\[|sys\.modules\[|(?<!platform\.)\bsystem(["']\))?\s*\(|\bos\.(exec|spawn)/,
  javascript:
    /(?<![.\w])(eval|Function)\s*\(|\.constructor\s*\(|\b(child_process|worker_threads|runIn\w+Context)\b|\b(globalThis|global|process)\s*\[|\b(require|import|getBuiltinModule)\s*\((?!\s*['"][\w@./:-]+['"]\s*[,)])/,
  other: /\b(eval|system|exec|shell_exec|passthru|popen|spawn|qx|open[23])\b\s*[\w("'$@{]|`[^`]{0,200}[$|#]|%x\W/,
};

const PYTHON_TEXT = /#[^\n\r]*|("""|'''|"|')(?:\\.?|[^\\])*?(?:\1|$)/gs;

/**
 * An edit carries another file's code in its strings, which do not run. A formatted string does, so then all stay, as
 * does one that could be the name of a module.
 */
function withoutText(python: string): string {
  const bare = python.replace(PYTHON_TEXT, (text) => (/^["'][\w.]+["']$/.test(text) ? text : '""'));
  return /\b(r?[ft]|[ft]r)""/i.test(bare) ? python : bare;
}

/** Whether code for this interpreter runs something that cannot be read in it, and so may be hiding a connection. */
export function isIndirect(interpreter: string, code: string): boolean {
  if (interpreter === "python" || interpreter === "python3") return INDIRECT.python.test(withoutText(code));
  return (/^(node|tsx|ts-node)$/.test(interpreter) ? INDIRECT.javascript : INDIRECT.other).test(code);
}

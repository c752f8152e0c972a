// Makes a valid program from a seed. It draws on few names, most of them the sandbox's own, so that they often collide.
// Most do something themselves, so none of their unused functions may run. One in five only prepares, so its entry must
// be called for it. `programs.ts` explains the marks.

const NAMES = ["dryRun", "quota", "save", "sleep", "zones", "result", "all", "Ap", "limit"];
const FUNCTIONS = ["main", "rollback", "run"];

export function generate(seed: number): string {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (count: number) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % count;
  };
  const pick = <Item>(items: Item[]) => items[below(items.length)] as Item;
  const oneOf = (...choices: (() => string)[]) => pick(choices)();
  const isTyped = below(3) === 0;
  const typed = (syntax: string) => (isTyped && below(2) === 0 ? syntax : "");
  const joined = (statements: string[]) => statements.map((it) => it + pick([";\n", "\n", "; ", " // ;\n"])).join("");
  const lastly = (code: string) => `/*=*/${code}`;
  let paths = 0;

  const send = (known: string[]) =>
    `call${typed("<Reply>")}({ method: "PUT", path: "/${paths++}", body: { value: ${value(known, 1)} } })`;

  function value(known: string[], depth = 2): string {
    const leaf = () => pick([...known, ...known, "1", "0", "true", "null", '"a"', "input.zone"]);
    const inner = () => value(known, depth - 1);
    if (depth === 0) return leaf();
    return oneOf(
      leaf,
      () => `(${inner()} ${pick(["??", "||", "&&", "===", "!="])} ${inner()})`,
      () => `(${inner()} ? ${inner()} : ${inner()})`,
      () => `[${inner()}, ${inner()}]${typed(" as unknown[]")}`,
      () => `({ key: ${inner()} }${typed(" satisfies object")}).key${typed("!")}`,
      () => `\`<\${${inner()}}>\``,
      () => `new Set${typed("<Row>")}([${inner()}, ${inner()}]).size`,
      () => (isTyped ? leaf() : `[${leaf()} < ${pick([...known, "2"])}, ${pick([...known, "2"])} > (${inner()})]`),
      () => {
        const name = pick(NAMES);
        const body = `var ${name} = ${name} ?? "unset"; return ${name}`;
        return `(function (${pick([name, ""])}) { ${body} })(${inner()})`;
      },
    );
  }

  /** Gives the statements, and the names that can be read after them. */
  function block(outer: string[], depth: number, taken: string[] = []): [string[], string[]] {
    const own = NAMES.filter((name) => !taken.includes(name) && below(4) === 0);
    const known = outer.filter((name) => !own.includes(name));
    const statements = own.map((name) => {
      const start = oneOf(
        () => value(known),
        () => `(await ${send(known)}).body`,
      );
      known.push(name);
      return `${pick(["const", "let"])} ${name}${typed(": any")} = ${start}`;
    });
    for (let count = below(3); count > 0; count--) statements.push(statement(known, depth));
    return [statements, known];
  }

  function statement(known: string[], depth: number): string {
    const braced = () => `{ ${joined(block(known, depth - 1)[0])}}`;
    if (depth === 0) return `await ${send(known)}`;
    return oneOf(
      () => `await ${send(known)}`,
      () => `${send(known)}.then(() => ${send(known)})`,
      () => `console.log(${value(known)})`,
      () => `if (${value(known)}) ${braced()} else ${braced()}`,
      () => `for (const mac of input.macs) ${braced()}`,
      () => `try { await ${send(known)}; null.a } catch ${braced()} finally ${braced()}`,
      () => `void (async () => ${braced()})()`,
      () => `switch (${value(known)}) { case 1: ${braced()} default: ${braced()} }`,
    );
  }

  function declaration(name: string, outer: string[], first = ""): string {
    const parameter = pick(NAMES);
    const [statements, known] = block([...outer, parameter], 1, [parameter]);
    const given = `${parameter} = ${pick(["true", "false", "3"])}`;
    const head = `(${first}${pick([given, `{ ${given} }${typed(": any")} = {}`])})${typed(": Promise<unknown>")}`;
    const body = `{ ${joined([...statements, `await ${send(known)}`, `return ${value(known)}`])}}`;
    return pick([`async function ${name}${head} ${body}`, `const ${name} = async ${head} => ${body}`]);
  }

  function uncalled(): string[] {
    const own = NAMES.filter(() => below(4) === 0);
    const known = own.includes("dryRun") ? [] : ["dryRun"];
    const constants = own.map((name) => {
      const start = value(known);
      known.push(name);
      return `const ${name} = ${start}`;
    });
    const guard = pick([
      "",
      'if (!input.zone) throw new Error("no zone")',
      "if (input.zone) { throw new RangeError() }",
    ]);
    const [first, name, argument] = pick([
      ["", "1", ""],
      ["zone, ", "zone", "input.zone"],
      ["args, ", "args.macs", "input"],
      ["{ macs, call }, ", "macs", "{ ...input, call }"],
    ]);
    const entry = pick(FUNCTIONS);
    const unused = entry === "main" && below(2) === 0 ? [declaration("rollback", known)] : [];
    const functions = [...unused, declaration(entry, [...known, `${name}`], first)];
    return [...constants, guard, ...functions, `/*node: return ${entry}(${argument})*/`];
  }

  const types = isTyped ? "// ts\ntype Reply = { body: number }\ninterface Row {}\n" : "";
  if (seed % 5 === 0) return types + joined(uncalled());
  const [statements, known] = block(["dryRun"], 2);
  const functions = FUNCTIONS.filter(() => below(2) === 0);
  const uses = functions.map((name) => pick([`await ${name}()`, `${name}()`, `// ${name}();\n`, "", ""]));
  const ending = oneOf(
    () => `return ${value(known)}`,
    () => lastly(`0, ${value(known)}`),
    () => lastly(send(known)),
    () => `if (${value(known)}) { ${lastly(send(known))} } else ${lastly(`0, ${value(known)}`)}`,
    () => `try { ${lastly(send(known))} } catch { ${lastly(send(known))} } finally { await ${send(known)} }`,
    () => `const jobs = input.macs.map(() => ${send(known)})`,
  );
  // Without a result of its own, a program gives that of the work that it started, which Node would drop.
  const startsWork = /then|void/.test(statements.join()) || uses.some((use) => /^\w+\(/.test(use));
  const result = startsWork && ending.startsWith("const") ? ["return 0"] : [];
  const declarations = functions.map((name) => declaration(name, known));
  return types + joined([...statements, ...declarations, ...uses, ending, ...result]);
}

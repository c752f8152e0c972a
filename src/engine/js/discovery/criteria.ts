// Most queries take the same criteria, which a run's details then spell out once.

const DECLARATION = /^type Criteria = .*$/m;

/** Each declaration, with the operation whose details gave it. */
const declared = new Map<string, string>();

export function declareOnce(details: unknown): unknown {
  if (typeof details !== "string") return details;
  return details.replace(DECLARATION, (declaration) => {
    const operation = details.slice("// ".length, details.indexOf(" ("));
    const first = declared.getOrInsert(declaration, operation);
    return first === operation ? declaration : `// Criteria is as for ${first}. help("queries") explains it.`;
  });
}

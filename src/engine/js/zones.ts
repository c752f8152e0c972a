// `zones`: every zone with its domain. SmartZone lists zones one domain at a time, and two customers may use one name.

import { forCaller } from "./caller.ts";
import { host, run } from "./host.ts";
import { doubt, listDomains, listQuietly } from "./paginate/paginate.ts";

interface Domain {
  id: string;
  name: string;
  parentDomainId?: string | null;
}

interface Zone {
  id: string;
  name: string;
  domainId: string | null;
  /** The names of its domain and of those above it, without the top one unless the zone is there. */
  domain: string;
}

interface Zones {
  list: Zone[];
  complete: boolean;
  message?: string;
}

/** One thing that a name may mean. */
interface Candidate {
  id: string;
  name: string;
  path: string;
}

const USAGE = 'zones takes {domain, name}, each a name or an id, as in zones({name: "Lobby", domain: "Acme"}).';
const MOST_NAMED = 12;

function parse(given: unknown): { domain?: string; name?: string } {
  if (given === undefined) return {};
  if (typeof given !== "object" || given === null || Array.isArray(given)) throw new TypeError(USAGE);
  for (const [option, value] of Object.entries(given)) {
    if (option !== "domain" && option !== "name") throw new TypeError(`There is no option ${option}: ${USAGE}`);
    // A variable that was never set must not widen a job to every customer. With a name, it cannot.
    if (option === "domain" && value == null && "name" in given) continue;
    if (typeof value !== "string" || !value.trim())
      throw new TypeError(`${option} is ${JSON.stringify(value)}: ${USAGE}`);
  }
  const { domain, name } = given as { domain?: string | null; name?: string };
  return { domain: domain ?? undefined, name };
}

function folded(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/\s*\/\s*/g, "/")
    .replace(/\s+/g, " ")
    .trim();
}

function listed(names: string[]): string {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + more;
}

function ambiguity(kind: string, typed: string, candidates: Candidate[]): Error {
  const choices = listed(candidates.map(({ id, path }) => `"${path}" (${id})`));
  return new Error(`${candidates.length} ${kind}s are called "${typed}": ${choices}. Give the path or id of one.`);
}

/** The candidates' paths in quotes, by how many of the runs of three letters in `wanted` they have. */
function nearest(wanted: string, candidates: Candidate[]): string[] {
  const trigrams = Array.from({ length: wanted.length - 2 }, (_, at) => wanted.slice(at, at + 3));
  const scored = candidates.map(({ path }) => {
    const text = folded(path);
    return { path, shared: trigrams.filter((trigram) => text.includes(trigram)).length };
  });
  return scored.sort((one, other) => other.shared - one.shared).map(({ path }) => `"${path}"`);
}

/** The one candidate with this id, name or path. */
function pick<Each extends Candidate>(kind: string, typed: string, candidates: Each[]): Each {
  const wanted = folded(typed);
  const found = candidates.filter(({ id, name, path }) => [id, name, path].some((text) => folded(text) === wanted));
  if (found.length > 1) throw ambiguity(kind, typed, found);
  if (found[0]) return found[0];
  const offer = candidates.length > 0 ? `There are ${listed(nearest(wanted, candidates))}.` : "There are none.";
  throw new Error(`No ${kind} is called "${typed}". ${offer}`);
}

/** Each domain with its path, and the ids of itself and those above it. */
function placed(domains: Domain[]): (Candidate & { lineage: string[] })[] {
  const byId = new Map(domains.map((domain) => [domain.id, domain]));
  const parentOf = (domain: Domain) => byId.get(domain.parentDomainId ?? "");
  const hasOneTop = domains.filter((domain) => !parentOf(domain)).length === 1;
  return domains.map((domain) => {
    const line = [domain];
    for (let above = parentOf(domain); above && !line.includes(above); above = parentOf(above)) line.unshift(above);
    const named = hasOneTop && line.length > 1 ? line.slice(1) : line;
    const path = named.map(({ name }) => name).join(" / ");
    return { id: domain.id, name: `${domain.name}`, path, lineage: line.map(({ id }) => id) };
  });
}

function asCandidate(zone: Zone): Candidate & { zone: Zone } {
  return { id: zone.id, name: zone.name, path: zone.domain ? `${zone.domain} / ${zone.name}` : zone.name, zone };
}

/** `find` would give the first of two zones of one name, and a change would go to the wrong customer. */
function guardNamesakes(list: Zone[]): void {
  const byName = Map.groupBy(list, ({ name }) => folded(name));
  const shared = [...byName.values()].filter((zones) => zones.length > 1).map((zones) => `"${zones[0]?.name}"`);
  if (shared.length === 0) return;
  host.warn(`zones: several zones are called ${listed(shared)}. Pick one with zones({name, domain}), or by its id.`);
  const find = (test: (zone: Zone, index: number, all: Zone[]) => unknown) => {
    const found = list.filter(test);
    const namesakes = found.filter((zone) => byName.get(folded(zone.name))?.includes(found[0] as Zone));
    if (namesakes.length > 1) throw ambiguity("zone", `${found[0]?.name}`, namesakes.map(asCandidate));
    return found[0];
  };
  Object.defineProperty(list, "find", { value: find, writable: true, configurable: true });
}

async function read(domain: string | undefined): Promise<Zones> {
  const domains = await listDomains({ includeSelf: true }, [404]);
  let message = doubt(domains);
  let wanted = placed(domains.list as Domain[]);
  if (domain !== undefined) {
    if (message) throw new Error(`The domain "${domain}" cannot be looked up. ${domains.message ?? message}`);
    const { id } = pick("domain", domain, wanted);
    wanted = wanted.filter(({ lineage }) => lineage.includes(id));
  }
  // The account's own zones are asked for apart, since /domains may be refused, missing, or without the top domain.
  const places = domain === undefined ? [...wanted, undefined] : wanted;
  const parts = await Promise.all(places.map((place) => listQuietly("/rkszones", { domainId: place?.id })));
  const byId = new Map<string, Zone>();
  for (const [index, part] of parts.entries()) {
    const place = places[index];
    if (!part.complete) message ??= `GET /rkszones${place ? ` of "${place.path}"` : ""}: ${part.message}`;
    for (const { id, name } of part.list as Zone[]) {
      byId.getOrInsert(id, { id, name: `${name}`, domainId: place?.id ?? null, domain: place?.path ?? "" });
    }
  }
  return { list: [...byId.values()], complete: !message, ...(message && { message }) };
}

async function find(given: unknown): Promise<Zones> {
  const { domain, name } = parse(given);
  const found = await read(domain);
  if (name !== undefined) {
    // The zone that was meant may be among those that are missing.
    if (!found.complete && !found.list.some(({ id }) => id === name)) {
      throw new Error(`The zone "${name}" cannot be looked up, as some zones are missing. ${found.message}`);
    }
    return { list: [pick("zone", name, found.list.map(asCandidate)).zone], complete: true };
  }
  if (found.message) {
    host.warn(`zones: ${found.message}`);
    run.shortfall ??= found.message;
  }
  guardNamesakes(found.list);
  return found;
}

/** An id that is `undefined` would drop out of a query, and widen it to every zone. */
function guardMembers(found: Zones): Zones {
  for (const member of ["id", "name", "domainId", "domain"]) {
    const get = () => {
      throw new TypeError(`zones() gives {list, complete}, not a zone. Read .list[0].${member}.`);
    };
    Object.defineProperty(found, member, { get, configurable: true });
  }
  return found;
}

export function zones(given?: unknown): Promise<Zones> {
  return forCaller(async () => guardMembers(await find(given)));
}

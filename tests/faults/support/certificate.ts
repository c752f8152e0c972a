// A self-signed certificate for a server on loopback.

import { join } from "node:path";
import { run } from "../../clients/support/tools.ts";

/** Gives the paths of its two PEM files. */
export function selfSigned(folder: string): { certificate: string; key: string } {
  const [certificate, key] = [join(folder, "certificate.pem"), join(folder, "key.pem")];
  run("openssl", [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost"],
    ...["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"],
    ...["-out", certificate, "-keyout", key],
  ]);
  return { certificate, key };
}

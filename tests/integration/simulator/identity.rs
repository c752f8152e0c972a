//! The certificate, and starting and stopping.

use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use sz_mcp::simulator::{Options, Simulator};

use super::client::{small, trusting, with, with_each_document};

#[test]
fn a_folder_keeps_the_pin_and_a_drop_frees_the_port() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { identity: Some(folder.path().join("new")), ..small() };
    let first = Simulator::start(options.clone()).unwrap();
    let pin = first.pin();
    let listen = first.address();
    let der = CertificateDer::from_pem_slice(first.certificate_pem().as_bytes()).unwrap();
    assert_eq!(pin, hex::encode(ring::digest::digest(&ring::digest::SHA256, &der)));

    let options = Options { listen, ..options };
    assert!(Simulator::start(options.clone()).err().unwrap().to_string().contains("cannot listen on"));
    drop(first);
    assert_eq!(Simulator::start(options.clone()).unwrap().pin(), pin);
    std::fs::write(folder.path().join("new/key.pem"), "").unwrap();
    assert!(Simulator::start(options).err().unwrap().to_string().contains("remove that folder"));
}

#[test]
fn a_swap_closes_connections_and_keeps_the_port_and_tickets() {
    with(small(), async |admin| {
        let pin = admin.simulator.pin();
        admin.simulator.swap_certificate().unwrap();
        assert_ne!(admin.simulator.pin(), pin);
        assert!(admin.attempt("GET /controller", Value::Null).await.is_err());
        admin.http = trusting(&admin.simulator.certificate_pem());
        admin.get("/controller").await;
        let by_name = format!("https://localhost:{}/wsg/api/public/apiInfo", admin.simulator.address().port());
        assert!(admin.http.get(by_name).send().await.unwrap().status().is_success());
    });
}

#[test]
fn a_renewed_web_certificate_is_presented() {
    with_each_document(async |admin| {
        let new = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let old = admin.id("/certstore/certificate", "Default Certificate").await;
        let upload =
            json!({"name": "Renewed", "data": new.cert.pem(), "privateKeyData": new.signing_key.serialize_pem()});
        let id = admin.create("/certstore/certificate", upload).await;
        let delete = format!("DELETE /certstore/certificate/{old}");
        assert_eq!(admin.send(&delete, Value::Null).await.refusal(), (422, 302));
        let services = ["MANAGEMENT_WEB", "AP_PORTAL", "HOTSPOT", "COMMUNICATOR"];
        let settings = services.map(|service| json!({"service": service, "certificate": {"id": id}}));
        admin.ok("PATCH /certstore/setting/serviceCertificates", json!(settings)).await;
        let restarted = async {
            while admin.simulator.certificate_pem() != new.cert.pem() {
                actix_web::rt::time::sleep(Duration::from_millis(10)).await;
            }
        };
        actix_web::rt::time::timeout(Duration::from_secs(30), restarted).await.unwrap();
        admin.http = trusting(&new.cert.pem());
        admin.ok(&delete, Value::Null).await;
    });
}

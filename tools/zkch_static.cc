// The tarball's one program. It is whichever tool it is named after, and takes nothing from the
// host but data: a static program that loads another system's plugins can crash.
#include <nss.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/programs.h"

namespace {

// These two sources are built into glibc. Any other that nsswitch.conf names would be loaded.
void UseBuiltInNameServices() {
  __nss_configure_lookup("hosts", "files dns");
  __nss_configure_lookup("passwd", "files");  // ZooKeeper's client logs the user's name.
}

// OpenSSL knows only Debian's location. Both it and libcurl honour this variable.
void FindSystemCertificates() {
  for (const char* bundle : {
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Alpine
           "/etc/pki/tls/certs/ca-bundle.crt",                   // RHEL
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RHEL, Fedora
           "/etc/ssl/ca-bundle.pem",                             // SUSE
           "/etc/ssl/cert.pem",                                  // Alpine
       }) {
    if (access(bundle, R_OK) != 0) continue;
    setenv("SSL_CERT_FILE", bundle, /*replace=*/0);
    return;
  }
}

}  // namespace

int main(int argc, char** argv) {
  UseBuiltInNameServices();
  FindSystemCertificates();
  // The host's openssl.cnf can name providers and engines to load.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);

  const std::filesystem::path name = std::filesystem::path(argc > 0 ? argv[0] : "").filename();
  if (name == "zkch-orphans") return zkch::cli::RunOrphans(argc, argv);
  if (name == "zkch-rmtask") return zkch::cli::RunRmtask(argc, argv);
  return zkch::cli::RunZkch(argc, argv);
}

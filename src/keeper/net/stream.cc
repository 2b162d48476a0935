#include "keeper/net/stream.h"

#include <fcntl.h>

#include <filesystem>

#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "keeper/patience.h"

namespace zkch {

void CloseOnExec(int fd) { fcntl(fd, F_SETFD, FD_CLOEXEC); }

absl::StatusOr<asio::ssl::context> MakeTlsContext(const TlsOptions& tls) {
  using Context = asio::ssl::context;
  Context context(Context::tls_client);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  NetError error;
  // Without a callback OpenSSL would ask on the terminal.
  context.set_password_callback(
      [passphrase = tls.key_passphrase](size_t, auto) { return passphrase; }, error);
  const auto load = [&](const std::string& path, std::string_view what, const auto& use) {
    if (path.empty()) return absl::OkStatus();
    ZKCH_RETURN_IF_ERROR(File::OpenToRead(path).status());
    use();
    if (!error) return absl::OkStatus();
    return BadInput("{} cannot be used as {}: {}", path, what, error.message());
  };
  std::error_code ignored;
  if (tls.ca.empty() || tls.system_roots) context.set_default_verify_paths(error);
  ZKCH_RETURN_IF_ERROR(load(tls.ca, "CA certificates in PEM", [&] {
    std::filesystem::is_directory(tls.ca, ignored) ? context.add_verify_path(tls.ca, error)
                                                   : context.load_verify_file(tls.ca, error);
  }));
  if (tls.certificate.empty() && !tls.key.empty())
    return BadInput("a TLS key is given without its certificate");
  ZKCH_RETURN_IF_ERROR(load(tls.certificate, "a certificate in PEM",
                            [&] { context.use_certificate_chain_file(tls.certificate, error); }));
  const std::string& key = tls.key.empty() ? tls.certificate : tls.key;
  ZKCH_RETURN_IF_ERROR(load(key, "the certificate's private key in PEM",
                            [&] { context.use_private_key_file(key, Context::pem, error); }));
  if (!key.empty() && SSL_CTX_check_private_key(context.native_handle()) != 1) {
    return BadInput("{} is not the key of the certificate {}", key, tls.certificate);
  }
  context.set_verify_mode(tls.verify ? asio::ssl::verify_peer : asio::ssl::verify_none, error);
  return context;
}

absl::Status Stream::Connect(const Route& route, const TlsOptions& tls) {
  NetError error;
  const asio::ip::tcp::endpoint target(asio::ip::make_address(route.numeric.host, error),
                                       route.numeric.port);
  if (!error) socket_.open(target.protocol(), error);
  if (error) return Explain(error);
  CloseOnExec(socket_.native_handle());
  socket_.set_option(asio::ip::tcp::no_delay(true), error);
  ZKCH_RETURN_IF_ERROR(Await([&](const NetDone& done) {
                         socket_.async_connect(target,
                                               [done](const NetError& result) { done(result, 0); });
                       }).status());
  return tls.enabled ? Handshake(route.server_name, tls) : absl::OkStatus();
}

absl::Status Stream::Handshake(const std::string& server_name, const TlsOptions& tls) {
  ZKCH_ASSIGN_OR_RETURN(context_, MakeTlsContext(tls));
  SSL* ssl = tls_.emplace(socket_, *context_).native_handle();
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), server_name.c_str()) != 1) {
    SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
             const_cast<char*>(server_name.c_str()));
    if (X509_VERIFY_PARAM_set1_host(SSL_get0_param(ssl), server_name.c_str(), 0) != 1)
      return BadInput("'{}' is not a server name", server_name);
  }
  const absl::Status status =
      Await([&](const NetDone& done) {
        tls_->async_handshake(asio::ssl::stream_base::client,
                              [done](const NetError& result) { done(result, 0); });
      }).status();
  if (!absl::IsUnavailable(status)) return status;
  return absl::UnauthenticatedError(
      "it closes the connection during the TLS handshake (a port without TLS, or a client "
      "certificate "
      "that is missing or not trusted)");
}

void Stream::StartRead(asio::mutable_buffer buffer, const NetDone& done) {
  tls_ ? tls_->async_read_some(buffer, done) : socket_.async_read_some(buffer, done);
}

void Stream::StartWrite(asio::const_buffer buffer, const NetDone& done) {
  tls_ ? tls_->async_write_some(buffer, done) : socket_.async_write_some(buffer, done);
}

void Stream::Close() {
  NetError ignored;
  socket_.close(ignored);
}

absl::StatusOr<size_t> Stream::Await(const std::function<void(const NetDone&)>& start) {
  std::optional<NetError> result;
  size_t moved = 0;
  start([&](const NetError& error, size_t bytes) {
    result = error;
    moved = bytes;
  });
  io_.restart();
  Patience::Await(timeout_, [&](absl::Duration slice) {
    io_.run_for(absl::ToChronoMilliseconds(slice));
    return result.has_value();
  });
  if (result) return *result ? absl::StatusOr<size_t>(Explain(*result)) : moved;
  // The handler refers to this frame, so it must have run before the return.
  Close();
  io_.restart();
  io_.run();
  return absl::DeadlineExceededError("no answer in time");
}

absl::Status Stream::Explain(const NetError& error) {
  if (error == asio::error::eof || error == asio::ssl::error::stream_truncated) {
    return absl::UnavailableError("the server closed the connection");
  }
  if (error.category() != asio::error::get_ssl_category())
    return absl::UnavailableError(Lower(error.message()));
  const int reason = ERR_GET_REASON(static_cast<unsigned long>(error.value()));
  if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    return Error(absl::StatusCode::kUnauthenticated, "its TLS certificate is not accepted: {}",
                 X509_verify_cert_error_string(SSL_get_verify_result(tls_->native_handle())));
  }
  const std::string message = error.message();
  return Error(
      absl::StatusCode::kUnauthenticated, "TLS fails: {}{}", message.substr(0, message.find(" (")),
      reason >= SSL_AD_REASON_OFFSET ? " (the server may not accept this client's certificate)"
                                     : "");
}

}  // namespace zkch

#include "cloud/google_tokens.h"

#include <filesystem>

#include <arrow/util/base64.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/http.h"
#include "base/secrets.h"
#include "cloud/service.h"

namespace lakeload::cloud {
namespace {

constexpr const char* kGoogleScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kGoogleTokenUrl = "https://oauth2.googleapis.com/token";
constexpr int64_t kTokenSeconds = 3600;
// The machine's server hands out the same token until five minutes before its end.
constexpr int64_t kRenewalSeconds = 200;

struct AccessToken {
  std::string text;
  int64_t seconds = 0;
};

[[noreturn]] void FailForNoCredentials() {
  Fail(ErrorKind::kUsage,
       "no Google credentials are found. Set GOOGLE_APPLICATION_CREDENTIALS, run `gcloud auth application-default "
       "login`, or give this machine a service account");
}

std::string TextAt(const Json& object, const char* name) { return object.at(name).get<std::string>(); }

std::string Secret(std::string text) {
  RegisterSecret(text);
  return text;
}

std::string BodyOfGranted(const HttpReply& reply) {
  if (reply.ok()) return reply.body;
  const Json error = Json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  const Json why = MemberOr(error, "error_description", MemberOr(MemberOr(error, "error", Json()), "message", Json()));
  const bool is_refusal = reply.status == 400 || reply.status == 404;
  throw Failure(reply.status, "no token was given",
                reply.status == 0 ? reply.body
                : why.is_string() ? why.get<std::string>()
                                  : "",
                is_refusal ? std::optional(Failure::Kind::kDenied) : std::nullopt);
}

AccessToken TokenIn(const HttpReply& reply) {
  const Json granted = Json::parse(BodyOfGranted(reply));
  return {Secret(TextAt(granted, "access_token")), MemberOr(granted, "expires_in", kTokenSeconds)};
}

AccessToken Exchange(const std::string& url, const std::vector<std::pair<std::string, std::string>>& form) {
  Names pairs;
  for (const auto& [name, value] : form) pairs.push_back(name + "=" + PercentEncode(value));
  return TokenIn(SendHttp({.method = "POST", .url = url, .body = Join(pairs, "&")}));
}

std::string Base64Url(std::string_view bytes) {
  std::string text = arrow::util::base64_encode(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string SignRs256(const std::string& text, const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  char no_password[] = "";
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, no_password), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> signer(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  size_t size = key ? EVP_PKEY_get_size(key.get()) : 0;
  std::string signature(size, 0);
  if (!key || EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) != 1)
    Fail(ErrorKind::kUsage, "the private key of the Google service account cannot be read. Download a new key");
  return signature.substr(0, size);
}

AccessToken OfServiceAccount(const Json& account) {
  const auto url = MemberOr<std::string>(account, "token_uri", kGoogleTokenUrl);
  const int64_t now = NowMillis() / 1000;
  const Json header = {{"alg", "RS256"}, {"typ", "JWT"}, {"kid", TextAt(account, "private_key_id")}};
  const Json claims = {{"iss", TextAt(account, "client_email")},
                       {"scope", kGoogleScope},
                       {"aud", kGoogleTokenUrl},
                       {"iat", now},
                       {"exp", now + kTokenSeconds}};
  const std::string text = Base64Url(Dump(header)) + "." + Base64Url(Dump(claims));
  return Exchange(url,
                  {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                   {"assertion", Secret(text + "." + Base64Url(SignRs256(text, TextAt(account, "private_key"))))}});
}

AccessToken OfUser(const Json& user) {
  return Exchange(MemberOr<std::string>(user, "token_uri", kGoogleTokenUrl),
                  {{"grant_type", "refresh_token"},
                   {"client_id", TextAt(user, "client_id")},
                   {"client_secret", Secret(TextAt(user, "client_secret"))},
                   {"refresh_token", Secret(TextAt(user, "refresh_token"))}});
}

// Workload identity federation.
AccessToken OfExternalAccount(const Json& account) {
  const Json& source = account.at("credential_source");
  if (source.contains("environment_id") || source.contains("executable")) {
    Fail(ErrorKind::kUsage,
         "Google credentials that come from AWS or from a program are not supported. Take them from a file or a URL");
  }
  std::string subject;
  if (source.contains("file")) {
    subject = PosixFile(TextAt(source, "file"), O_RDONLY).ReadToEnd();
  } else {
    HttpRequest request{.url = TextAt(source, "url")};
    request.is_for_metadata = request.url.starts_with("http://169.254.");
    const Json headers = MemberOr(source, "headers", Json::object());
    for (const auto& [name, value] : headers.items()) request.headers.push_back(name + ": " + value.get<std::string>());
    subject = BodyOfGranted(SendHttp(request));
  }
  if (const Json format = MemberOr(source, "format", Json()); MemberOr<std::string>(format, "type", "") == "json")
    subject = TextAt(Json::parse(subject), TextAt(format, "subject_token_field_name").c_str());
  return Exchange(TextAt(account, "token_url"),
                  {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                   {"audience", TextAt(account, "audience")},
                   {"scope", kGoogleScope},
                   {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                   {"subject_token_type", TextAt(account, "subject_token_type")},
                   {"subject_token", Secret(std::string(Trim(subject)))}});
}

AccessToken OfCredentials(const Json& credentials);

AccessToken BeforeImpersonation(const Json& credentials) {
  const std::string type = TextAt(credentials, "type");
  if (type == "service_account") return OfServiceAccount(credentials);
  if (type == "authorized_user") return OfUser(credentials);
  if (type == "external_account") return OfExternalAccount(credentials);
  if (type == "impersonated_service_account") return OfCredentials(credentials.at("source_credentials"));
  Fail(ErrorKind::kUsage, "Google credentials of the type \"{}\" are not supported. Use a service account",
       Excerpt(type));
}

AccessToken OfCredentials(const Json& credentials) {
  AccessToken token = BeforeImpersonation(credentials);
  const auto url = MemberOr<std::string>(credentials, "service_account_impersonation_url", "");
  if (url.empty()) return token;
  const Json wish = {{"scope", Json::array({kGoogleScope})},
                     {"delegates", MemberOr(credentials, "delegates", Json::array())},
                     {"lifetime", std::format("{}s", kTokenSeconds)}};
  const HttpReply reply =
      SendHttp({.method = "POST",
                .url = url,
                .headers = {"Authorization: Bearer " + token.text, "Content-Type: application/json"},
                .body = Dump(wish)});
  return {Secret(TextAt(Json::parse(BodyOfGranted(reply)), "accessToken")), kTokenSeconds};
}

AccessToken OfMachine(bool has_answered) {
  const std::string host = EnvironmentValue({"GCE_METADATA_HOST"});
  const HttpReply reply =
      SendHttp({.url = std::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                                   host.empty() ? "metadata.google.internal" : host),
                .headers = {"Metadata-Flavor: Google"},
                .is_for_metadata = true});
  if (!reply.was_sent && !has_answered) FailForNoCredentials();
  return TokenIn(reply);
}

}  // namespace

GoogleTokens::GoogleTokens() : file_(EnvironmentValue({"GOOGLE_APPLICATION_CREDENTIALS"})) {
  std::error_code ignored;
  if (file_.empty()) {
    const std::string folder = EnvironmentValue({"CLOUDSDK_CONFIG"});
    file_ = (folder.empty() ? EnvironmentValue({"HOME"}) + "/.config/gcloud" : folder) +
            "/application_default_credentials.json";
    if (!std::filesystem::exists(file_, ignored)) {
      if (Lower(EnvironmentValue({"NO_GCE_CHECK"})) == "true") FailForNoCredentials();
      file_ = "the machine's service account";
      return;
    }
  } else if (!std::filesystem::exists(file_, ignored)) {
    // It is not quoted, as it is often set to the key itself.
    Fail(ErrorKind::kUsage, "GOOGLE_APPLICATION_CREDENTIALS names no file. Give it the path of a JSON key");
  }
  credentials_ = Json::parse(PosixFile(file_, O_RDONLY).ReadToEnd(), nullptr, /*allow_exceptions=*/false);
  if (!credentials_.is_object())
    Fail(ErrorKind::kUsage, "the Google credentials in {} are not JSON. Download them again", file_);
}

std::string GoogleTokens::Get() {
  const std::scoped_lock lock(mutex_);
  if (NowMillis() < renew_at_ms_) return token_;
  try {
    const AccessToken token = credentials_.is_null() ? OfMachine(!token_.empty()) : OfCredentials(credentials_);
    token_ = token.text;
    renew_at_ms_ = NowMillis() + 1000 * (token.seconds - kRenewalSeconds);
  } catch (const Json::exception&) {
    // Its own message may quote a secret.
    Fail(ErrorKind::kUsage, "no token can be had from {}: a field is missing or malformed. Make the credentials again",
         file_);
  }
  return token_;
}

}  // namespace lakeload::cloud

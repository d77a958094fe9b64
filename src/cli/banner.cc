#include "cli/banner.h"

#include <cstdio>
#include <print>

#include "base/encoding.h"
#include "base/format.h"
#include "net/address.h"
#include "sql/service.h"

namespace parallax::cli {

std::string Authority(const std::string& host, std::uint16_t port) {
  if (net::IsWildcard(host)) return Formatted("{}:{}", host == "::" ? "[::1]" : "127.0.0.1", port);
  return host.contains(':') ? Formatted("[{}]:{}", host, port) : Formatted("{}:{}", host, port);
}

void Banner::Print() const {
  std::println("Parallax is serving {}\n\n  Open Studio: {}\n", server.data_folder, studio_link);
  if (allows_plain_text)
    std::println("  AccountEndpoint=http://{}/;AccountKey={};", authority, key);
  std::println("  AccountEndpoint=https://{}/;AccountKey={};\n", authority, key);
  const std::string host = authority.substr(0, authority.rfind(':'));
  if (mongo_port) {
    std::println(
        "  mongodb://{}:{}@{}:{}/{}\n", sql::kKeyLogin, EncodePercent(key), host, *mongo_port,
        allows_plain_text ? "" : "?tls=true&tlsCAFile=" + EncodePercent(server.certificate_file));
  }
  if (sql_port) {
    std::println("  Server={},{};User ID={};Password={};TrustServerCertificate=True\n", host,
                 *sql_port, sql::kKeyLogin, key);
  }
  std::println("Kusto clients take {}, with the key as their token", server.endpoint);
  std::println("The read-only key is {}", read_only_key);
  std::println("For HTTPS, clients must trust {}", server.certificate_file);
  std::fflush(stdout);
}

}  // namespace parallax::cli

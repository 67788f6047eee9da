#include "cli/one_time_server.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace ctrace::cli {
namespace {

// Other users of the machine can reach the port too, so the path is one that they cannot guess.
std::string secret_path(std::string name) {
  std::array<uint64_t, 2> secret{};
  if (getentropy(secret.data(), sizeof secret) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot generate a random URL");
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  return fmt::format("/{:016x}{:016x}/{}", secret[0], secret[1], name);
}

std::string read_request(int client) {
  constexpr size_t kLongest = 16U << 10U;
  const timeval patience{.tv_sec = 2, .tv_usec = 0};  // browsers open connections that they never use
  setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::string request;
  std::array<char, 1024> piece{};
  while (request.find("\r\n\r\n") == std::string::npos && request.size() < kLongest) {
    const ssize_t got = recv(client, piece.data(), piece.size(), 0);
    if (got <= 0) break;
    request.append(piece.data(), static_cast<size_t>(got));
  }
  return request;
}

bool send_all(int client, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0) return false;
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

bool send_head(int client, std::string_view status, uint64_t length) {
  return send_all(
      client,
      fmt::format(
          "HTTP/1.1 {}\r\nAccess-Control-Allow-Origin: {}\r\nAccess-Control-Allow-Private-Network: true\r\n"
          "Cache-Control: no-store\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
          status, kPerfettoOrigin, length));
}

}  // namespace

OneTimeServer::OneTimeServer(const std::filesystem::path& file, uint16_t port)
    : file_(file, O_RDONLY),
      path_(secret_path(file.filename())),
      socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      port_(port) {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int yes = 1;
  setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (bind(socket_, generic, size) != 0 || listen(socket_, SOMAXCONN) != 0 ||
      getsockname(socket_, generic, &size) != 0) {
    const std::error_code error(errno, std::generic_category());
    close(socket_);
    throw std::runtime_error(
        fmt::format("cannot listen on 127.0.0.1:{}: {}; stop the program that uses this port or, over SSH, "
                    "choose another port with --port",
                    port, error.message()));
  }
  port_ = ntohs(address.sin_port);
}

OneTimeServer::~OneTimeServer() { close(socket_); }

bool OneTimeServer::answer(int client) const {
  constexpr size_t kPiece = 1U << 20U;
  const std::string request = read_request(client);
  if (!request.starts_with("GET " + path_ + " ")) {
    send_head(client, request.starts_with("OPTIONS ") ? "204 No Content" : "404 Not Found", 0);
    return false;
  }
  const uint64_t size = file_.size();
  bool sent = send_head(client, "200 OK", size);
  for (uint64_t offset = 0; sent && offset < size; offset += kPiece)
    sent = send_all(client, file_.read_at(offset, kPiece));
  return sent;
}

void OneTimeServer::serve() const {
  for (bool sent = false; !sent;) {
    const int client = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0 && (errno == EINTR || errno == ECONNABORTED)) continue;
    if (client < 0)
      throw std::system_error(errno, std::generic_category(), "cannot accept the browser's connection");
    sent = answer(client);
    close(client);
  }
}

}  // namespace ctrace::cli

#include "signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace psgd {
namespace {

std::atomic<bool> signalled{false};

}  // namespace

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { signalled = true; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGUSR1, SIGUSR2, SIGTERM}) sigaction(number, &action, nullptr);
  action.sa_flags |= static_cast<int>(SA_RESETHAND);  // a second Ctrl-C ends the process at once
  sigaction(SIGINT, &action, nullptr);
  // A file-size limit and a closed log then show as failed writes.
  action.sa_handler = SIG_IGN;
  action.sa_flags = 0;
  for (const int number : {SIGXFSZ, SIGPIPE}) sigaction(number, &action, nullptr);
}

bool was_signalled() { return signalled; }

}  // namespace psgd

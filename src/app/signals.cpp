#include "signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>
#include <thread>

namespace psgd {
namespace {

std::atomic<bool> signalled{false};

void set_action(int number, void (*handler)(int), unsigned flags = 0) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags | SA_RESTART);
  sigaction(number, &action, nullptr);
}

/// A plugin's child process would lose a handler and die of these signals, but it goes on ignoring
/// them. Linux still delivers an ignored signal that is blocked, to a thread that asks for it.
void take_user_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGUSR1, SIGUSR2}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (const int number : {SIGUSR1, SIGUSR2}) set_action(number, SIG_IGN);
  std::thread([signals] {
    int number = 0;
    if (sigwait(&signals, &number) == 0) signalled = true;
  }).detach();
}

}  // namespace

void catch_signals() {
  take_user_signals();
  const auto note = [](int /*signal*/) { signalled = true; };
  set_action(SIGTERM, note);
  set_action(SIGINT, note, SA_RESETHAND);  // a second Ctrl-C ends the process at once
  // A file-size limit and a closed log then show as failed writes.
  for (const int number : {SIGXFSZ, SIGPIPE}) set_action(number, SIG_IGN);
}

bool was_signalled() { return signalled; }

}  // namespace psgd

// usage: measure_process PROGRAM [ARGUMENT]...
// Runs the program with its exit status and output, and then prints a line with its wall time in seconds
// and its peak resident size in bytes. Linux counts the memory that a process had before `exec` in its peak,
// so the one that forks must be small; a Python interpreter is not.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main(int argc, char** argv) {
  constexpr int kCannotRun = 127;
  if (argc < 2) {
    std::fputs("usage: measure_process PROGRAM [ARGUMENT]...\n", stderr);
    return kCannotRun;
  }
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) {
    execvp(argv[1], argv + 1);
    std::perror(argv[1]);
    _exit(kCannotRun);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || wait4(child, &status, 0, &usage) < 0) {
    std::perror("measure_process");
    return kCannotRun;
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("\n%.6f %ld\n", elapsed.count(), usage.ru_maxrss * 1024);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

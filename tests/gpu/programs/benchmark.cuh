// What the scenes that measure share.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "scene.cuh"

template <class Body>
double microseconds_of(Body body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

template <class Step>
std::vector<double> sorted_times(int warm_up, int steps, Step step) {
  std::vector<double> times;
  for (int i = -warm_up; i < steps; ++i) {
    const double time = microseconds_of([&] { step(); });
    if (i >= 0) times.push_back(time);
  }
  std::sort(times.begin(), times.end());
  return times;
}

inline void print(const char* name, const std::vector<double>& times, size_t percentile = 50,
                  double per = 1) {
  std::printf("%s %.3f\n", name, times[times.size() * percentile / 100] / per);
}

// The GPU's is that of all processes on it.
inline void print_memory() {
  size_t free = 0;
  size_t total = 0;
  OK(cudaMemGetInfo(&free, &total));
  fact("gpu_mib", (total - free) >> 20U);
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  fact("resident_mib", pages * sysconf(_SC_PAGESIZE) >> 20U);
  (void)std::fflush(stdout);
}

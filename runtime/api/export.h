// Marks a function as one of the library's exported symbols. All else is hidden.
#ifndef PROFRT_RUNTIME_API_EXPORT_H_
#define PROFRT_RUNTIME_API_EXPORT_H_

#define PROFRT_EXPORT extern "C" __attribute__((visibility("default")))

#endif  // PROFRT_RUNTIME_API_EXPORT_H_

// Each starts what it needs, and prints its figures. `scale` multiplies the sizes of the inputs.
#pragma once

namespace zkch::bench {

void BenchCopy(double scale);
void BenchAsking(double scale);
void BenchDump(double scale);
void BenchHost(double scale);
void BenchHuge(double scale);
void BenchLong(double scale);
void BenchTables(double scale);
void BenchLifecycle(double scale);
void BenchRemoval(double scale);
void BenchRestore(double scale);
void BenchSick(double scale);
void BenchCounters(double scale);
void BenchS3Queue(double scale);

}  // namespace zkch::bench

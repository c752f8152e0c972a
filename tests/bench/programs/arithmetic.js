let primes = 0;
for (let candidate = 2; candidate < 100000; candidate++) {
  let divisor = 2;
  while (divisor * divisor <= candidate && candidate % divisor !== 0) divisor++;
  if (divisor * divisor > candidate) primes++;
}
return primes;

// A small shop that handles orders until it is killed, to have something to profile.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

static class Shop
{
    // Inlined, so that the time belongs to the step that spends it.
    [MethodImpl(AggressiveInlining)]
    static long Churn(long seed, int rounds)
    {
        for (int i = 0; i < rounds * 10_000; i++)
            seed = seed * 6364136223846793005 + (seed >> 29) + i;
        return seed;
    }

    const MethodImplOptions Step = NoInlining | AggressiveOptimization;

    [MethodImpl(Step)] static long ParseJson(long order) => Churn(order, 9);
    [MethodImpl(Step)] static long CheckToken(long order) => Churn(order, 4);
    [MethodImpl(Step)] static long ReadOrder(long order) => ParseJson(order) + CheckToken(order);

    [MethodImpl(Step)] static long MatchCoupons(long order) => Churn(order, 20);
    [MethodImpl(Step)] static long RankOffers(long order) => Churn(order, 7);
    [MethodImpl(Step)] static long FindDiscount(long order) => MatchCoupons(order) + RankOffers(order);
    [MethodImpl(Step)] static long ComputeTax(long order) => Churn(order, 6);
    [MethodImpl(Step)] static long PriceBasket(long order) => FindDiscount(order) + ComputeTax(order);

    [MethodImpl(Step)] static long LayOutPage(long order) => Churn(order, 5);
    [MethodImpl(Step)] static long Compress(long order) => Churn(order, 8);
    [MethodImpl(Step)] static long WritePdf(long order) => Churn(order, 3) + Compress(order);
    [MethodImpl(Step)] static long SendInvoice(long order) => LayOutPage(order) + WritePdf(order);

    [MethodImpl(Step)]
    static long HandleOrder(long order) => ReadOrder(order) + PriceBasket(order) + SendInvoice(order);

    static void Main()
    {
        Console.WriteLine("ready " + Process.GetCurrentProcess().Id);
        for (long order = 1; ;)
            order = HandleOrder(order);
    }
}

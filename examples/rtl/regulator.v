// A bandwidth regulator: requests wait in a FIFO until a token bucket holds their bytes. A written
// sector that is all zeros is free, as it would be on a link that compresses them.
module regulator (
    input  wire          clk,
    input  wire          reset,
    input  wire [7:0]    rate,        // bytes that the bucket gains in each cycle
    input  wire [11:0]   burst,       // bytes that it can hold

    input  wire          in_valid,
    output wire          in_ready,
    input  wire          in_write,
    input  wire [3:0]    in_sectors,
    input  wire [1023:0] in_data,
    input  wire [2:0]    in_tag,

    output wire          out_valid,
    input  wire          out_ready,
    output wire [2:0]    out_tag,

    output reg  [11:0]   tokens,
    output reg  [3:0]    level,
    output wire [7:0]    price,       // of the oldest request, in bytes
    output wire          idle         // a clock edge would change nothing
);
    reg [2:0] tags [0:7];
    reg [2:0] costs [0:7];            // in sectors
    reg [2:0] head, tail;

    reg [2:0] in_cost;
    integer sector;
    always @* begin
        in_cost = 0;
        for (sector = 0; sector < 4; sector = sector + 1)
            if (in_sectors[sector] && (!in_write || in_data[256 * sector +: 256] != 0))
                in_cost = in_cost + 1;
    end

    wire push = in_valid && in_ready;
    wire pop = out_valid && out_ready;
    wire [12:0] refilled = {1'b0, tokens} - (pop ? {5'b0, price} : 13'b0) + {5'b0, rate};

    assign in_ready = level != 8;
    assign price = level == 0 ? 8'b0 : {costs[head], 5'b0};
    assign out_valid = level != 0 && tokens >= {4'b0, price};
    assign out_tag = tags[head];
    assign idle = level == 0 && tokens == burst;

    always @(posedge clk) begin
        if (push) begin
            tags[tail] <= in_tag;
            costs[tail] <= in_cost;
            tail <= tail + 1;
        end
        if (pop)
            head <= head + 1;
        level <= level + {3'b0, push} - {3'b0, pop};
        tokens <= refilled > {1'b0, burst} ? burst : refilled[11:0];
        if (reset) begin
            {head, tail, level} <= 0;
            tokens <= burst;
        end
    end
endmodule

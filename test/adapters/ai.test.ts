import { contract } from "./contract.ts";
import * as driver from "./drivers/ai.ts";

contract(driver);
